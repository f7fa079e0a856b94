"""The rows that a case holds: the store as its turns found it, without what no replay reads, and without its people."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from tminus.db import past, past_lines
from tminus.db.database import Tx
from tminus.db.past import Changes, Row, Rows, Table
from tminus.db.stories import RunSummary, Turn
from tminus.domain.traces import RunKind, alias, shoppers_run
from tminus.evals import patches
from tminus.evals.anonymity import AsItIs
from tminus.evals.cases import Sheet

MOST_PLAIN_LINES = 10_000
"""More order lines than this are packed."""
_OF_A_SHOPPER = ("order_status", "storefront")
_OF_AN_AGENT = ("assistant", "mcp")
_ONLY_FOR = {"audit": _OF_AN_AGENT, "carts": ("storefront",), "customer_orders": (*_OF_A_SHOPPER, *_OF_AN_AGENT)}

Keeps = dict[str, tuple[str, set[str]]]
"""By table: a column, and the values whose rows are kept."""


@dataclass(frozen=True)
class Wound:
    rows: Rows
    """Before the first turn."""
    packed: dict[str, Sheet]
    during: list[Changes]
    between: list[Changes]
    """What each turn changed, and what changed from each to the next."""


def wind(
    tx: Tx, tables: Mapping[str, Table], run: RunSummary, turns: Sequence[Turn], hide: AsItIs, whole: bool
) -> Wound:
    """With `whole`, no row is left out or packed, so that the rows can be held against a shared shop's."""
    moments = [turns[0].began]
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        moments += [min(turn.ended, following.began), following.began] if following else [turn.ended]
    history = past.wind_back(tx, [each for each in tables.values() if whole or _reads(run.kind, each.name)], moments)
    keeps = _named_by_the_shopper(run, turns, history) if run.kind in _OF_A_SHOPPER and not whole else {}

    def tidy(table: str, row: Row) -> Row:
        return hide.row(table, patches.slim(table, row))

    def is_kept(table: str, row: Row) -> bool:
        return table not in keeps or row[keeps[table][0]] in keeps[table][1]

    lines, packed = tables[past_lines.TABLE], {}
    if whole or keeps or past_lines.count(tx, moments[0]) <= MOST_PLAIN_LINES:
        history.rows[lines.name] = past.lines_at(tx, lines, moments[0], keeps[lines.name][1] if keeps else None)
    else:
        packed[lines.name] = _packed_lines(tx, lines, moments[0], hide)
    rows = {
        name: [tidy(name, row) for row in history.rows.pop(name) if is_kept(name, row)] for name in sorted(history.rows)
    }
    if keeps:
        _put_others_between(history.changes, keeps["carts"][1], turns)
    changes: list[Changes] = [
        {
            name: [
                (old and tidy(name, old), new and tidy(name, new))
                for old, new in found
                if is_kept(name, old or new or {})
            ]
            for name, found in each.items()
        }
        for each in history.changes
    ]
    return Wound(rows, packed, changes[::2], changes[1::2])


def _put_others_between(changes: list[Changes], carts: set[str], turns: Sequence[Turn]) -> None:
    """Shoppers who call at the same moment share a transaction, and what the others wrote in it is not this one's."""
    visitors = {(turn.spans[0].inputs or {}).get("shopper", {}).get("visitor") for turn in turns}

    def is_theirs(row: Row) -> bool:
        return row["cart_id"] in carts if "cart_id" in row else alias(row["visitor"]) in visitors

    for during, after in zip(changes[::2], [*changes[1::2], {}], strict=True):
        for table in during.keys() & {"holds", "shop_orders", "refused_demand"}:
            found = during.pop(table)
            if own := [each for each in found if is_theirs(each[0] or each[1] or {})]:
                during[table] = own
            if others := [each for each in found if each not in own]:
                after[table] = others + after.get(table, [])


def _reads(kind: RunKind, table: str) -> bool:
    return table not in _ONLY_FOR or kind in _ONLY_FOR[table]


def _packed_lines(tx: Tx, table: Table, moment: datetime, hide: AsItIs) -> Sheet:
    buyers, keys = past_lines.buyers_and_orders(tx, moment, patches.KEY_LENGTH)
    instead = {
        "customer": {each: hide.row(table.name, {"customer": each})["customer"] for each in buyers},
        "order_id": {each: patches.slim(table.name, {"order_id": each})["order_id"] for each in keys},
    }
    return Sheet.of_csv(table.columns, past_lines.as_csv(tx, moment, table.columns, instead))


def _named_by_the_shopper(run: RunSummary, turns: Sequence[Turn], history: past.Past) -> Keeps:
    """Their run needs only their cart and the orders that they name."""
    typed = json.dumps([turn.spans[0].inputs for turn in turns]).upper().translate(str.maketrans("", "", "#- "))
    orders = [order for order in history.rows.get("customer_orders", ()) if order["number_key"] in typed]
    sold_as, buyers = ({order[name] for order in orders} - {None} for name in ("sold_as", "customer"))
    every_cart = [
        *history.rows.get("carts", ()),
        *(new for each in history.changes for _, new in each.get("carts", ())),
    ]
    carts = {
        cart["id"]
        for cart in every_cart
        if cart and (alias(cart["id"]).upper() in typed or shoppers_run(cart["id"]) == run.id)
    }
    return {
        "customers": ("external_id", buyers),
        "customer_orders": ("sold_as", sold_as),
        "order_lines": ("order_id", sold_as),
        "carts": ("id", carts),
    }
