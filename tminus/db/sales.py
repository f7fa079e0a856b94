"""Approved sales, and the prices that the reconciler keeps in step with them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from tminus.db.database import Tx
from tminus.domain.campaign import Code
from tminus.domain.prices import PriceChange, SalePrice
from tminus.domain.proposal import Proposal
from tminus.domain.reconcile import Label, Markdown, Offer, Reconciled


@dataclass(frozen=True)
class Sale:
    id: int
    proposal_id: str
    event_id: str | None
    discount: Decimal
    starts_at: datetime
    ends_at: datetime
    status: str


@dataclass(frozen=True)
class SoldAt:
    product_id: int
    sku: str
    title: str
    before: Decimal
    after: Decimal
    live_price: Decimal | None
    cost: Decimal | None
    expected: int
    state: str


@dataclass(frozen=True)
class Priced:
    product_id: int
    sku: str
    live: Label
    markdown: Markdown | None
    offers: list[Offer]


_SALES = "SELECT id, proposal_id, event_id, discount, starts_at, ends_at, status FROM sales"
_UNFINISHED = "status IN ('scheduled', 'running')"
# One that is running has started, whatever the clock of the worker that asks.
_STARTED = "(status = 'running' OR (status = 'scheduled' AND starts_at <= %(now)s))"


def schedule(tx: Tx, proposal: Proposal, change: PriceChange) -> None:
    sale_id = tx.value(
        """INSERT INTO sales (proposal_id, event_id, discount, starts_at, ends_at, due_at)
           VALUES (%s, %s, %s, %s, %s, %s) RETURNING id""",
        [proposal.id, proposal.event_id, change.discount, change.starts_at, change.ends_at, change.starts_at],
    )
    tx.run(
        """INSERT INTO sale_prices (sale_id, product_id, before, after, was, expected)
           SELECT %s, * FROM unnest(%s::bigint[], %s::numeric[], %s::numeric[], %s::numeric[], %s::integer[])""",
        [
            sale_id,
            [line.product_id for line in change.lines],
            [line.before for line in change.lines],
            [line.after for line in change.lines],
            [line.was for line in change.lines],
            [line.units(line.after) for line in change.lines],
        ],
    )


def of_event(tx: Tx, event_id: str) -> list[Sale]:
    return tx.all(Sale, f"{_SALES} WHERE event_id = %s AND status <> 'cancelled' ORDER BY id", [event_id])


def lines_of(tx: Tx, some: Collection[Sale]) -> list[SoldAt]:
    """Each product's latest line among these sales."""
    return tx.all(
        SoldAt,
        """SELECT DISTINCT ON (p.id) p.id AS product_id, sku, title, before, after, price AS live_price, cost,
                  expected, state
           FROM sale_prices JOIN products p ON p.id = product_id
           WHERE sale_id = ANY(%s::bigint[]) ORDER BY p.id, sale_id DESC""",
        [[sale.id for sale in some]],
    )


def approved_prices(tx: Tx, first: datetime, last: datetime, event_id: str | None = None) -> dict[int, SalePrice]:
    """Each product's lowest sale price from one moment to another, going by today's regular prices."""
    rows = tx.rows(
        f"""SELECT DISTINCT ON (p.id) p.id, after, was
            FROM (SELECT * FROM sales JOIN sale_prices ON sale_id = id
                  WHERE {_UNFINISHED} AND starts_at <= %(last)s AND ends_at > %(first)s AND state = 'on') offers
            JOIN products p ON p.id = offers.product_id LEFT JOIN markdowns m ON m.product_id = p.id
            WHERE before = CASE WHEN p.price = m.written_price THEN m.regular_price ELSE p.price END
              AND (%(event)s::text IS NULL OR event_id = %(event)s)
            ORDER BY p.id, after, sale_id""",
        {"first": first, "last": last, "event": event_id},
    )
    return {product_id: SalePrice(after, was) for product_id, after, was in rows}


def take_off(tx: Tx, sale_ids: Collection[int], product_ids: Collection[int]) -> None:
    """A sale with nothing left in it is over."""
    given = {"sales": list(sale_ids), "products": list(product_ids), "now": tx.now}
    tx.run(
        """UPDATE sale_prices SET state = 'taken_off'
           WHERE sale_id = ANY(%(sales)s::bigint[]) AND product_id = ANY(%(products)s::bigint[]) AND state = 'on'""",
        given,
    )
    emptied = (
        "id = ANY(%(sales)s::bigint[]) AND NOT EXISTS (SELECT FROM sale_prices WHERE sale_id = id AND state = 'on')"
    )
    tx.run(f"UPDATE sales SET status = 'cancelled', due_at = NULL WHERE status = 'scheduled' AND {emptied}", given)
    tx.run(f"UPDATE sales SET ends_at = least(ends_at, %(now)s) WHERE status = 'running' AND {emptied}", given)
    recheck_running(tx)


def note_own_prices(tx: Tx, product_ids: Collection[int]) -> None:
    """For the review, where the merchant's own price came to light only as its sale ended."""
    tx.run(
        """UPDATE sale_prices SET state = 'own_price' WHERE state = 'on' AND product_id = ANY(%s::bigint[])
           AND sale_id IN (SELECT id FROM sales WHERE status = 'ended' AND ends_at > %s)""",
        [list(product_ids), tx.now - timedelta(days=1)],
    )


def any_unfinished(tx: Tx) -> bool:
    return bool(tx.value(f"SELECT true FROM sales WHERE {_UNFINISHED} LIMIT 1"))


def lower_prior_prices(tx: Tx, lowest: Mapping[int, Decimal]) -> None:
    """For the sales that start now: a price may have been lower since they were approved."""
    tx.run(
        """UPDATE sale_prices SET was = prior.price FROM unnest(%s::bigint[], %s::numeric[]) AS prior (id, price)
           WHERE product_id = prior.id AND was > prior.price
             AND sale_id IN (SELECT id FROM sales WHERE status = 'scheduled' AND starts_at <= %s)""",
        [list(lowest), list(lowest.values()), tx.now],
    )


def code_of(tx: Tx, event_id: str) -> Code | None:
    return tx.first(Code, "SELECT code, percent FROM discount_codes WHERE event_id = %s", [event_id])


def deepest_code(tx: Tx, starts_at: datetime, ends_at: datetime) -> Decimal:
    """Of those that can be used at any time in between."""
    sql = """SELECT coalesce(max(percent), 0) FROM discount_codes JOIN events e ON e.id = event_id
             WHERE e.status = 'planned' AND first_day < %s AND last_day >= %s"""
    return Decimal(tx.value(sql, [tx.store.day_of(ends_at), tx.store.day_of(starts_at)]))


def set_code(tx: Tx, event_id: str, proposal_id: str, code: Code | None) -> None:
    tx.run("DELETE FROM discount_codes WHERE event_id = %s", [event_id])
    if code:
        sql = "INSERT INTO discount_codes (event_id, proposal_id, code, percent) VALUES (%s, %s, %s, %s)"
        tx.run(sql, [event_id, proposal_id, code.code, code.percent])


def cancel_scheduled(tx: Tx, event_id: str) -> int:
    sql = "UPDATE sales SET status = 'cancelled', due_at = NULL WHERE event_id = %s AND status = 'scheduled'"
    return tx.run(sql, [event_id])


def end_running_by(tx: Tx, event_id: str, at: datetime) -> int:
    return tx.run(
        """UPDATE sales SET ends_at = %(at)s, due_at = least(due_at, %(at)s)
           WHERE event_id = %(event)s AND status = 'running' AND ends_at > %(at)s""",
        {"at": at, "event": event_id},
    )


def recheck_running(tx: Tx) -> None:
    tx.run("UPDATE sales SET due_at = least(due_at, %s) WHERE status = 'running'", [tx.now])


def wake_scheduled(tx: Tx) -> None:
    tx.run("UPDATE sales SET due_at = starts_at WHERE status = 'scheduled'")


def put_off(tx: Tx, sale: Sale) -> None:
    """Until its end, when it is closed as missed."""
    tx.run("UPDATE sales SET due_at = ends_at WHERE id = %s", [sale.id])


def started(tx: Tx) -> list[Sale]:
    """The unfinished sales whose start has come."""
    return tx.all(Sale, f"{_SALES} WHERE {_STARTED} ORDER BY id", {"now": tx.now})


def set_status(tx: Tx, sale: Sale, status: str) -> None:
    tx.run(
        "UPDATE sales SET status = %s, due_at = %s, failures = 0, last_error = NULL WHERE id = %s",
        [status, sale.ends_at if status == "running" else None, sale.id],
    )


def priced(tx: Tx, running_only: bool) -> list[Priced]:
    """Every product that is in a sale now, or still shows a price of ours."""
    offers: dict[int, list[Offer]] = {}
    sql = f"""SELECT product_id, sale_id, before, after, was FROM sales JOIN sale_prices ON sale_id = id
              WHERE {_STARTED} AND ends_at > %(now)s AND state = 'on'
                AND (status = 'running' OR NOT %(running_only)s) ORDER BY id"""
    for product_id, *offer in tx.rows(sql, {"now": tx.now, "running_only": running_only}):
        offers.setdefault(product_id, []).append(Offer(*offer))
    rows = tx.rows(
        """SELECT p.id, sku, price, compare_at_price,
                  regular_price, regular_compare_at, written_price, written_compare_at
           FROM products p LEFT JOIN markdowns m ON m.product_id = p.id
           WHERE p.id = ANY(%s::bigint[]) OR m.product_id IS NOT NULL""",
        [list(offers)],
    )
    return [
        Priced(
            row[0],
            row[1],
            Label(*row[2:4]),
            None if row[4] is None else Markdown(Label(*row[4:6]), Label(*row[6:8])),
            offers.get(row[0], []),
        )
        for row in rows
    ]


def write_prices(tx: Tx, results: Mapping[int, Reconciled]) -> None:
    marked = {product_id: each.markdown for product_id, each in results.items() if each.markdown}
    left = [(sale_id, product_id) for product_id, each in results.items() for sale_id in each.leaves]
    tx.run(
        """UPDATE products p SET price = due.price, compare_at_price = due.compare_at
           FROM unnest(%s::bigint[], %s::numeric[], %s::numeric[]) AS due (id, price, compare_at)
           WHERE p.id = due.id""",
        [
            list(results),
            [each.label.price for each in results.values()],
            [each.label.compare_at for each in results.values()],
        ],
    )
    tx.run("DELETE FROM markdowns WHERE product_id = ANY(%s::bigint[])", [list(results)])
    tx.run(
        """INSERT INTO markdowns (product_id, regular_price, regular_compare_at, written_price, written_compare_at)
           SELECT p.id, regular.price, regular.compare_at, p.price, p.compare_at_price
           FROM unnest(%s::bigint[], %s::numeric[], %s::numeric[]) AS regular (id, price, compare_at)
           JOIN products p USING (id)""",
        [
            list(marked),
            [each.regular.price for each in marked.values()],
            [each.regular.compare_at for each in marked.values()],
        ],
    )
    tx.run(
        """UPDATE sale_prices s SET state = 'own_price'
           FROM unnest(%s::bigint[], %s::bigint[]) AS l (sale_id, product_id)
           WHERE (s.sale_id, s.product_id) = (l.sale_id, l.product_id)""",
        [[sale_id for sale_id, _ in left], [product_id for _, product_id in left]],
    )
