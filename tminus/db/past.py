"""A store's rows as they were at earlier moments, by winding `row_changes` back from how they are now."""

import json
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any

import psycopg
from psycopg.rows import class_row

from tminus.db.database import Tx

Row = dict[str, Any]
"""As in JSON. Amounts are decimal strings."""
Rows = dict[str, list[Row]]
Change = tuple[Row | None, Row | None]
"""Before and after."""
Changes = dict[str, list[Change]]

_NEVER_READ = ("store_id", "sealed", "unsubscribe_token", "display_key", "written_at")


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    primary_key: list[str]
    serial: str | None
    """The column that the database numbers."""

    @property
    def has_twins(self) -> bool:
        """Whether two rows may be the same in all their columns."""
        return self.name == "order_lines"

    @property
    def key(self) -> list[str]:
        """Empty if a store has just one row."""
        return self.columns if self.has_twins else self.primary_key


@dataclass(frozen=True)
class Past:
    rows: Rows
    """At the first moment."""
    changes: list[Changes]
    """From each moment to the next."""


def tables(conn: psycopg.Connection) -> dict[str, Table]:
    """Those whose past is kept."""
    found = conn.cursor(row_factory=class_row(Table)).execute(
        """SELECT relname::text AS name,
                  array_agg(attname::text ORDER BY attnum) AS columns,
                  coalesce(array_agg(attname::text ORDER BY attnum) FILTER (WHERE attnum = ANY(indkey)), '{}')
                      AS primary_key,
                  min(attname::text) FILTER (WHERE attidentity <> '') AS serial
           FROM pg_class t JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
           LEFT JOIN pg_index ON indrelid = t.oid AND indisprimary
           WHERE relnamespace = current_schema()::regnamespace AND attname <> ALL(%s) AND attgenerated = ''
             AND t.oid IN (SELECT tgrelid FROM pg_trigger WHERE starts_with(tgname, 'past_'))
           GROUP BY relname ORDER BY relname""",
        [list(_NEVER_READ)],
    )
    return {table.name: table for table in found}


def wind_back(tx: Tx, wanted: Collection[Table], moments: Sequence[datetime]) -> Past:
    """`moments` ascend, and are on the database's clock. The store must not change meanwhile, or `tx` not see it."""
    rows: Rows = {}
    changes: list[Changes] = [{} for _ in moments[1:]]
    for table in wanted:
        rows[table.name], each = (_wind_lines if table.has_twins else _wind)(tx, table, moments)
        for all_tables, changed in zip(changes, each, strict=True):
            all_tables |= {table.name: changed} if changed else {}
    return Past({name: found for name, found in rows.items() if found}, changes)


def changed_since(tx: Tx, moment: datetime) -> set[str]:
    return set(tx.column("SELECT DISTINCT relation FROM row_changes WHERE at > %s", [moment]))


def _read(text: str, columns: Sequence[str]) -> list[Row]:
    def plain(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.loads(json.dumps(value, default=float))
        value = f"{value:f}" if isinstance(value, Decimal) else value
        # A million lines have few different days, SKUs and prices.
        return sys.intern(value) if isinstance(value, str) else value

    return [
        {name: plain(row[name]) for name in columns if name in row} for row in json.loads(text, parse_float=Decimal)
    ]


def _now(tx: Tx, table: Table, columns: Sequence[str]) -> Iterator[Row]:
    numbered = f"SELECT *, row_number() OVER () / 20000 AS part FROM {table.name}"
    parts = tx.column(f"SELECT json_agg(t)::text FROM ({numbered}) t GROUP BY part ORDER BY part")
    while parts:
        yield from _read(parts.pop(0), columns)


def _undoings(tx: Tx, table: Table, since: datetime) -> list[tuple[datetime, bool, str]]:
    sql = "SELECT at, added, rows::text FROM row_changes WHERE at > %s AND relation = %s ORDER BY at, NOT added"
    return tx.rows(sql, [since, table.name])


def key_of(table: Table, row: Row) -> tuple[Any, ...]:
    return tuple(row.get(name) for name in table.key)


def _wind(tx: Tx, table: Table, moments: Sequence[datetime]) -> tuple[list[Row], list[list[Change]]]:
    rows = {key_of(table, row): row for row in _now(tx, table, table.columns)}
    undoings, changes = _undoings(tx, table, moments[0]), []
    for moment in reversed(moments):
        later: dict[tuple[Any, ...], Row | None] = {}
        while undoings and undoings[-1][0] > moment:
            _, added, text = undoings.pop()
            for row in _read(text, table.columns):
                later.setdefault(key := key_of(table, row), rows.pop(key, None))
                if not added:
                    rows[key] = row
        changes.append([(rows.get(key), after) for key, after in sorted(later.items()) if rows.get(key) != after])
    return [row for _, row in sorted(rows.items())], changes[:0:-1]


def _wind_lines(tx: Tx, table: Table, moments: Sequence[datetime]) -> tuple[list[Row], list[list[Change]]]:
    """Lines that an import takes out and writes again as they were are no change."""
    columns = [*table.columns, "written_at"]
    lives: Iterator[tuple[Row, datetime | None]] = chain(
        ((row, None) for row in _now(tx, table, columns)),
        ((row, at) for at, _, text in _undoings(tx, table, moments[0]) for row in _read(text, columns)),
    )
    gains = [Counter[tuple[Any, ...]]() for _ in range(len(moments) + 1)]
    for row, gone in lives:
        line, written = key_of(table, row), datetime.fromisoformat(row["written_at"])
        gains[sum(moment < written for moment in moments)][line] += 1
        if gone:
            gains[sum(moment < gone for moment in moments)][line] -= 1

    def lines(counted: Counter[tuple[Any, ...]]) -> list[Row]:
        return [dict(zip(table.columns, line, strict=True)) for line in counted.elements()]

    changes: list[list[Change]] = [
        [*((row, None) for row in lines(-gained)), *((None, row) for row in lines(+gained))] for gained in gains[1:-1]
    ]
    return lines(gains[0]), changes
