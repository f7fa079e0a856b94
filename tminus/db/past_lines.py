"""Order lines as they were at earlier moments. They come by the million, so Postgres winds them back."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from psycopg.types.json import Jsonb

from tminus.db.database import Tx

TABLE = "order_lines"
_AT_ONCE = 100_000
_LIVES = """(SELECT *, NULL::timestamptz AS gone FROM order_lines UNION ALL
             SELECT line.*, at FROM row_changes, json_populate_recordset(NULL::order_lines, rows) line
             WHERE relation = 'order_lines' AND at > %(first)s) lives"""
"""Every line that there has been since the first moment, with when it was written and when it went."""
_AT_FIRST = f"{_LIVES} WHERE written_at <= %(first)s"


def count(tx: Tx, moment: datetime) -> int:
    return int(tx.value(f"SELECT count(*) FROM {_AT_FIRST}", {"first": moment}))


def as_json(tx: Tx, moment: datetime, order_ids: Collection[str] | None) -> str:
    """Of these orders, or of all."""
    sql = f"""SELECT coalesce(json_agg(lives), '[]')::text FROM {_AT_FIRST}
              AND (%(orders)s::text[] IS NULL OR order_id = ANY(%(orders)s))"""
    return str(tx.value(sql, {"first": moment, "orders": None if order_ids is None else list(order_ids)}))


def buyers_and_orders(tx: Tx, moment: datetime, id_length: int) -> tuple[list[str], list[str]]:
    """Each customer once, and each order's id of that length."""
    sql = f"""SELECT DISTINCT customer, CASE WHEN length(order_id) = %(length)s THEN order_id END FROM {_AT_FIRST}
              ORDER BY 1, 2"""
    found = tx.rows(sql, {"first": moment, "length": id_length})
    return [each for each, _ in found if each], [each for _, each in found if each]


def as_csv(
    tx: Tx, moment: datetime, columns: Sequence[str], instead: Mapping[str, Mapping[str, str]]
) -> Iterator[bytes]:
    """In parts of whole lines. `instead` has, by column, what to write in place of some of its values."""
    given: dict[str, Any] = {"first": moment} | {name: Jsonb(swaps) for name, swaps in instead.items()}
    listed = ", ".join(
        f"coalesce(%({name})s::jsonb ->> {name}, {name})" if name in instead else name for name in columns
    )
    sql = f"COPY (SELECT {listed} FROM {_AT_FIRST}) TO STDOUT (FORMAT csv, ENCODING 'UTF8')"
    with tx.conn.cursor().copy(sql, given) as copy:
        lines = map(bytes, copy)
        while part := b"".join(islice(lines, _AT_ONCE)):
            yield part


def gains(tx: Tx, columns: Sequence[str], moments: Sequence[datetime]) -> list[tuple[int, bool, str]]:
    """The index of the moment after which lines came or went, whether they came, and those lines as JSON.

    Lines that an import takes out and writes again as they were are no change.
    """
    listed = ", ".join(columns)
    return tx.rows(
        f"""SELECT after, gained > 0, json_agg(netted)::text FROM (
                SELECT width_bucket(at - interval '1 microsecond', %(moments)s::timestamptz[]) - 1 AS after, {listed},
                       sum(gain) AS gained
                FROM {_LIVES}, LATERAL (VALUES (written_at, 1), (gone, -1)) turned (at, gain)
                WHERE (written_at > %(first)s OR gone IS NOT NULL) AND at > %(first)s AND at <= %(last)s
                GROUP BY 1, {listed} ORDER BY {listed}) netted, generate_series(1, abs(gained))
            GROUP BY 1, 2 ORDER BY 1, 2""",
        {"first": moments[0], "last": moments[-1], "moments": list(moments)},
    )
