"""Requests for a quote. Each is a proposal in the merchant's inbox until it is answered."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from tminus.db.database import Tx
from tminus.domain.shopping.cart import Plan
from tminus.domain.shopping.quotes import Quote

Status = Literal["waiting", "quoted", "expired", "declined", "accepted", "refused"]
_WAITS = "EXISTS (SELECT FROM proposals p WHERE p.run_id = q.run_id AND status = 'open' AND decide_by > %(now)s)"


class Request(BaseModel):
    number: int
    plan: Plan
    status: Status
    answer: Quote | None
    valid_until: datetime | None


def of_cart(tx: Tx, cart_id: str) -> list[Request]:
    return tx.all(
        Request,
        f"""SELECT number, plan, answer, valid_until,
                   coalesce(shopper_said, CASE WHEN valid_until > %(now)s THEN 'quoted'
                                               WHEN answer IS NOT NULL THEN 'expired'
                                               WHEN {_WAITS} THEN 'waiting' ELSE 'declined' END) AS status
            FROM quotes q WHERE cart_id = %(cart)s ORDER BY number DESC LIMIT 5""",
        {"now": tx.now, "cart": cart_id},
    )


def recent(tx: Tx, since: datetime, visitor: str) -> tuple[int, int]:
    """Those made since then or still waiting: in all, and by that visitor."""
    return tx.rows(
        f"""SELECT count(*), count(*) FILTER (WHERE visitor = %(visitor)s)
            FROM quotes q WHERE at > %(since)s OR {_WAITS}""",
        {"now": tx.now, "since": since, "visitor": visitor},
    )[0]


def next_number(tx: Tx) -> int:
    """The caller holds the shop's lock."""
    return int(tx.value("SELECT coalesce(max(number), 0) + 1 FROM quotes"))


def add(tx: Tx, number: int, cart_id: str, visitor: str, at: datetime, plan: Plan, proposal_id: str) -> None:
    tx.run(
        """INSERT INTO quotes (number, cart_id, visitor, at, plan, run_id)
           SELECT %s, %s, %s, %s, %s, run_id FROM proposals WHERE id = %s""",
        [number, cart_id, visitor, at, plan.model_dump_json(), proposal_id],
    )


def answer(tx: Tx, quote: Quote, proposal_id: str, valid_until: datetime) -> None:
    sql = "UPDATE quotes SET (answer, proposal_id, valid_until) = (%s, %s, %s) WHERE number = %s AND answer IS NULL"
    tx.run(sql, [quote.model_dump_json(), proposal_id, valid_until, quote.number])


def settle(tx: Tx, number: int, said: Literal["accepted", "refused"]) -> None:
    tx.run("UPDATE quotes SET shopper_said = %s WHERE number = %s", [said, number])
