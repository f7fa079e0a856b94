"""A store's rows as they were at earlier moments, by winding `row_changes` back from how they are now."""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.rows import class_row

from tminus.db import past_lines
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
        return self.name == past_lines.TABLE

    @property
    def key(self) -> list[str]:
        """Empty if a store has just one row."""
        return self.columns if self.has_twins else self.primary_key


@dataclass(frozen=True)
class Past:
    rows: Rows
    """At the first moment, but for the order lines: see `lines_at`."""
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
        rows[table.name], each = (
            ([], _line_changes(tx, table, moments)) if table.has_twins else _wind(tx, table, moments)
        )
        for all_tables, changed in zip(changes, each, strict=True):
            all_tables |= {table.name: changed} if changed else {}
    return Past({name: found for name, found in rows.items() if found}, changes)


def lines_at(tx: Tx, table: Table, moment: datetime, order_ids: Collection[str] | None = None) -> list[Row]:
    return _read(past_lines.as_json(tx, moment, order_ids), table.columns)


def changed_since(tx: Tx, moment: datetime) -> set[str]:
    return set(tx.column("SELECT DISTINCT relation FROM row_changes WHERE at > %s", [moment]))


_PLAIN: dict[type, Callable[[Any], Any]] = {
    Decimal: lambda amount: sys.intern(f"{amount:f}"),
    # Each version of a row would otherwise have its own copy of every text.
    str: sys.intern,
    **dict.fromkeys((dict, list), lambda nested: nested and json.loads(json.dumps(nested, default=float))),
}


def _read(text: str, columns: Sequence[str]) -> list[Row]:
    return [
        {
            name: plain(row[name]) if (plain := _PLAIN.get(type(row[name]))) else row[name]
            for name in columns
            if name in row
        }
        for row in json.loads(text, parse_float=Decimal)
    ]


def _now(tx: Tx, table: Table) -> Iterator[Row]:
    numbered = f"SELECT *, row_number() OVER () / 20000 AS part FROM {table.name}"
    parts = tx.column(f"SELECT json_agg(t)::text FROM ({numbered}) t GROUP BY part ORDER BY part")
    while parts:
        yield from _read(parts.pop(0), table.columns)


def _undoings(tx: Tx, table: Table, after: datetime, until: datetime | None) -> list[tuple[bool, str]]:
    """The latest first."""
    sql = """SELECT added, rows::text FROM row_changes WHERE at > %s AND at <= coalesce(%s::timestamptz, 'infinity')
             AND relation = %s ORDER BY at DESC, added"""
    return tx.rows(sql, [after, until, table.name])


def key_of(table: Table, row: Row) -> tuple[Any, ...]:
    return tuple(map(row.get, table.key))


def _wind(tx: Tx, table: Table, moments: Sequence[datetime]) -> tuple[list[Row], list[list[Change]]]:
    rows = {key_of(table, row): row for row in _now(tx, table)}
    changes = []
    for moment, until in reversed(list(zip(moments, [*moments[1:], None], strict=True))):
        later: dict[tuple[Any, ...], Row | None] = {}
        for added, text in _undoings(tx, table, moment, until):
            for row in _read(text, table.columns):
                later.setdefault(key := key_of(table, row), rows.pop(key, None))
                if not added:
                    rows[key] = row
        changes.append([(rows.get(key), after) for key, after in sorted(later.items()) if rows.get(key) != after])
    return [row for _, row in sorted(rows.items())], changes[:0:-1]


def _line_changes(tx: Tx, table: Table, moments: Sequence[datetime]) -> list[list[Change]]:
    changes: list[list[Change]] = [[] for _ in moments[1:]]
    for after, came, text in past_lines.gains(tx, table.columns, moments):
        changes[after] += [(None, row) if came else (row, None) for row in _read(text, table.columns)]
    return changes
