"""Writing turns, and letting them go."""

import json
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import psycopg
from pydantic import BaseModel

from tminus.config import Config
from tminus.db.database import Tx, as_json
from tminus.domain import words
from tminus.domain.traces import Of, Span, Spend, without_keys

MOST_PUBLIC_TURNS = 100_000
_PLAIN = """store_id, run_id, kind, title, event_id, at, began, error, proposal_id, verdict, model_calls,
            unpriced_calls, tokens, cost"""
# The last two come as text, since Postgres can keep JSON that has a NUL in it but cannot take it apart.
_SAVE = f"""INSERT INTO turns ({_PLAIN}, spans, replay)
            SELECT {_PLAIN}, (spans #>> '{{}}')::json, (replay #>> '{{}}')::json
            FROM json_populate_recordset(NULL::turns, %s)"""


@dataclass(frozen=True)
class Start:
    store_id: int
    at: datetime
    began: datetime
    setup: dict[str, Any]
    """What the store had that is in none of the rows that can be wound back."""


@dataclass(frozen=True)
class Recorded:
    of: Of
    start: Start
    spans: list[Span]
    ids: list[str]


def start(conn: psycopg.Connection, store_id: int, config: Config, now: datetime) -> Start:
    ((at, began, settings, services),) = conn.execute(
        """SELECT coalesce(rehearsal_now, %s), clock_timestamp(), settings,
                  array(SELECT kind FROM services WHERE store_id = s.id)
           FROM stores s WHERE id = %s""",
        [now, store_id],
    )
    setup = {
        "settings": settings,
        "model": bool(config.model) or "model" in services,
        "mail": bool(config.smtp_url) or "mail" in services,
        "search_by_meaning": config.search_by_meaning,
        "public_url": config.public_url and str(config.public_url),
    }
    return Start(store_id, at, began, setup)


def save(conn: psycopg.Connection, *turns: Recorded) -> None:
    conn.execute(_SAVE, [as_json([_row(each) for each in turns])])


def _row(turn: Recorded) -> dict[str, object]:
    of, spend = turn.of, Spend.of(turn.spans)
    decided: dict[str, str] = next(
        (each.inputs for each in turn.spans if each.kind == "decision" and not each.error), {}
    )
    titles = (each.outputs["title"] for each in turn.spans if each.kind == "proposal" and each.outputs)
    title = of.title or next(titles, "")
    kept = [
        _json([{name: part for name, part in vars(each).items() if part is not None} for each in turn.spans]),
        _json({"ids": turn.ids, "setup": turn.start.setup}),
    ]
    spans, replay = map(without_keys, kept) if of.kind == "storefront" else kept
    return {
        "store_id": turn.start.store_id,
        "run_id": of.run_id,
        "kind": of.kind,
        "title": _line(title),
        "event_id": of.event_id,
        "at": turn.start.at,
        "began": turn.start.began,
        "error": turn.spans[0].error and _line(turn.spans[0].error),
        "proposal_id": decided.get("proposal"),
        "verdict": decided.get("verdict"),
        "model_calls": spend.model_calls,
        "unpriced_calls": spend.unpriced_calls,
        "tokens": spend.tokens,
        "cost": spend.known_cost,
        "spans": spans,
        "replay": replay,
    }


def _line(text: str) -> str:
    return words.one_line(text[:300]).encode(errors="replace").decode()


def _json(value: object) -> str:
    def plain(part: object) -> object:
        if isinstance(part, Decimal):
            return f"{part:f}"
        if isinstance(part, date):
            return part.isoformat()
        if is_dataclass(part) or isinstance(part, BaseModel):
            return vars(part)
        return str(part)[:200]

    try:
        text = json.dumps(value, default=plain, ensure_ascii=False, skipkeys=True, allow_nan=False)
    except ValueError:
        # A caller may send NaN, which Postgres does not take for JSON.
        text = json.dumps(json.loads(json.dumps(value, default=plain, skipkeys=True), parse_constant=str))
    return text.encode(errors="replace").decode()


def tell_in(tx: Tx, thread: str, of: Of) -> None:
    sql = "INSERT INTO told_in (thread, kind, run_id, event_id) VALUES (%s, %s, %s, %s)"
    tx.run(sql, [thread, of.kind, of.run_id, of.event_id])


def story_of(tx: Tx, thread: str) -> Of | None:
    return tx.first(Of, "SELECT kind, run_id, event_id FROM told_in WHERE thread = %s", [thread])


def expire(tx: Tx) -> None:
    """A chain keeps its story until it has finished, and what the model cost is kept for good."""
    before = tx.now - timedelta(tx.store.settings.trace_days)
    old = "SELECT id FROM turns t WHERE at < %(before)s AND {} FOR UPDATE SKIP LOCKED"
    tx.run(f"UPDATE turns SET replay = NULL WHERE id IN ({old.format('replay IS NOT NULL')})", {"before": before})
    over = old.format(
        """replay IS NULL AND spans IS NOT NULL
           AND NOT EXISTS (SELECT FROM runs r WHERE r.id = t.run_id AND graph = 'chain' AND step IS NOT NULL)"""
    )
    if _let_go(tx, f"id IN ({over})", {"before": before}):
        for table in ("run_labels", "told_in"):
            told = "SELECT FROM turns WHERE run_id = x.run_id AND spans IS NOT NULL"
            tx.run(f"DELETE FROM {table} x WHERE NOT EXISTS ({told})")
    for kind in ("storefront", "order_status"):
        # Anybody may cause these, so their number has a limit too.
        last = f"SELECT id FROM turns WHERE kind = %(kind)s ORDER BY id DESC OFFSET {MOST_PUBLIC_TURNS} LIMIT 1"
        _let_go(tx, f"kind = %(kind)s AND spans IS NOT NULL AND id <= ({last})", {"kind": kind})
    # Only a shopper's turn needs the past of these, and anybody may add to it.
    tx.run(
        """DELETE FROM row_changes WHERE relation IN ('carts', 'holds', 'shop_orders') AND at < least(
               statement_timestamp() - interval '1 hour',
               (SELECT min(began) - interval '1 hour' FROM turns WHERE kind = 'storefront' AND replay IS NOT NULL))"""
    )
    # An hour is spared for the turns that are still going on.
    tx.run(
        """DELETE FROM row_changes WHERE at < least(
               statement_timestamp() - interval '1 hour',
               (SELECT began - interval '1 hour' FROM turns WHERE replay IS NOT NULL ORDER BY at, id LIMIT 1))"""
    )
    tx.run(
        """DELETE FROM row_changes WHERE relation = 'carts'
           AND at < (SELECT began FROM turns WHERE kind = 'storefront' AND replay IS NOT NULL ORDER BY id LIMIT 1)"""
    )


def forget(tx: Tx, *details: str) -> None:
    """Erases every turn, note and earlier row that holds one of a person's details, such as their address or name.

    Call it after their own rows have gone, since deleting those keeps their past.
    """
    for detail in filter(None, details):
        params = {"detail": json.dumps(detail.lower(), ensure_ascii=False)[1:-1]}
        holds = "strpos(lower({}::text), %(detail)s) > 0".format
        _let_go(tx, holds("concat(title, error, spans, replay)"), params)
        tx.run(f"UPDATE run_labels SET note = '' WHERE {holds('note')}", params)
        tx.run(
            f"""UPDATE row_changes SET rows = (
                    SELECT coalesce(json_agg(one), '[]') FROM json_array_elements(rows) one WHERE NOT {holds("one")})
                WHERE {holds("rows")}""",
            params,
        )


def forget_run(tx: Tx, run_id: str) -> None:
    _let_go(tx, "run_id = %(id)s", {"id": run_id})
    tx.run("DELETE FROM run_labels WHERE run_id = %s", [run_id])


def _let_go(tx: Tx, which: str, params: dict[str, Any]) -> int:
    return tx.run(f"DELETE FROM turns WHERE model_calls = 0 AND {which}", params) + tx.run(
        f"""UPDATE turns SET (title, error, spans, replay, send_at, verdict) = ('', NULL, NULL, NULL, NULL, NULL)
            WHERE {which}""",
        params,
    )
