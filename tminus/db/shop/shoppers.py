"""What one shopper has left in the storefront: their details, and all that belongs to the carts that had them."""

from typing import Any

from tminus.db import mentions, turns
from tminus.db.database import Tx
from tminus.domain.traces import shoppers_run

_THEIRS = "lower(details->>'email') = %(email)s"
_OF_THEIR_CARTS = "cart_id = ANY(%(carts)s)"


def _given(tx: Tx, email: str | None) -> dict[str, Any]:
    sql = f"""SELECT cart_id FROM shopper_details WHERE {_THEIRS} UNION SELECT cart_id FROM shop_orders WHERE {_THEIRS}
              UNION SELECT id FROM carts
                    WHERE browsers && array(SELECT browser_hash FROM shopper_details WHERE {_THEIRS})"""
    return {"email": email, "carts": tx.column(sql, {"email": email})}


def details(tx: Tx, email: str | None) -> list[dict[str, Any]]:
    sql = f"SELECT details FROM shopper_details WHERE {_THEIRS} UNION SELECT details FROM shop_orders WHERE {_THEIRS}"
    return tx.column(sql, {"email": email})


def held(tx: Tx, email: str | None) -> dict[str, list[Any]]:
    given = _given(tx, email)
    found = {
        "details": details(tx, email),
        "carts": tx.column("SELECT state FROM carts WHERE id = ANY(%(carts)s)", given),
        "orders": tx.column(
            f"""SELECT json_build_object('at', at, 'status', status, 'method', bought->'method',
                   'customisation', bought->'customisation',
                   'lines', (SELECT json_agg(json_build_array(line->'title', line->'quantity', line->'unit_price'))
                             FROM jsonb_array_elements(bought->'lines') line))
                FROM shop_orders WHERE {_THEIRS} ORDER BY at""",
            given,
        ),
        "quotes": tx.column(f"SELECT plan FROM quotes WHERE {_OF_THEIR_CARTS} ORDER BY number", given),
        "steps": tx.column(f"SELECT text FROM shop_events WHERE {_OF_THEIR_CARTS} ORDER BY id", given),
    }
    return {name: rows for name, rows in found.items() if rows}


def waiting_orders(tx: Tx, email: str | None) -> list[str]:
    return tx.column(f"SELECT 'S' || number FROM shop_orders WHERE status = 'placed' AND {_THEIRS}", {"email": email})


def quote_runs(tx: Tx, email: str | None) -> list[str]:
    return tx.column(f"SELECT run_id FROM quotes WHERE {_OF_THEIR_CARTS}", _given(tx, email))


def erase(tx: Tx, email: str | None) -> None:
    """Orders and quotes keep their figures, and lose the shopper's own words."""
    runs = quote_runs(tx, email)
    given: dict[str, Any] = _given(tx, email) | {"blank": '{"customisation": ""}', "runs": runs, "store": tx.store.id}
    tx.run(f"DELETE FROM shopper_details WHERE {_THEIRS}", given)
    tx.run(f"UPDATE shop_orders SET details = NULL, bought = bought || %(blank)s::jsonb WHERE {_THEIRS}", given)
    tx.run(f"DELETE FROM shop_events WHERE {_OF_THEIR_CARTS}", given)
    tx.run(f"DELETE FROM holds WHERE {_OF_THEIR_CARTS}", given)
    tx.run(f"DELETE FROM quotes WHERE {_OF_THEIR_CARTS} AND answer IS NULL", given)
    tx.run(
        f"""UPDATE quotes SET plan = plan || %(blank)s::jsonb, answer = answer || %(blank)s::jsonb
            WHERE {_OF_THEIR_CARTS}""",
        given,
    )
    tx.run("DELETE FROM carts WHERE id = ANY(%(carts)s)", given)
    with mentions.as_owner(tx):
        tx.run(
            """UPDATE proposals SET terms = terms || %(blank)s::jsonb, evidence = evidence || '{"notes": []}'
               WHERE store_id = %(store)s AND run_id = ANY(%(runs)s)""",
            given,
        )
    for run_id in (*runs, *map(shoppers_run, given["carts"])):
        turns.forget_run(tx, run_id)
    turns.forget(tx, *runs, *given["carts"])
