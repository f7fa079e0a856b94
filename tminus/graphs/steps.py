"""The chain's three drafting steps. Each proposes through a write tool, or says why there is nothing to propose."""

from collections.abc import Iterable

from tminus.connectors import spreadsheet
from tminus.db import artifacts, audit, catalogue
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.pricing import sale_terms
from tminus.domain.proposal import Line
from tminus.domain.refusal import Refusal
from tminus.domain.restock import cannot_order
from tminus.domain.timetable import LEAST_TIME_TO_DECIDE, Round, Step, Timetable
from tminus.graphs.nodes import Plan
from tminus.tools.campaign import SendCampaign, draft_campaign
from tminus.tools.gate import Waiting, propose
from tminus.tools.price_change import ChangePrices, draft_prices
from tminus.tools.purchase_order import PlaceOrder, draft_orders
from tminus.tools.tell import notify
from tminus.tools.waits import Turn
from tminus.tools.write import NothingToPropose


def rounds_left(tx: Tx, timetable: Timetable, plan: Plan) -> list[Round]:
    suppliers = catalogue.suppliers(tx, timetable.event.tag)
    return timetable.rounds(supplier for supplier in suppliers if supplier.id not in plan["suppliers_done"])


def order_stock(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if _too_late(tx, timetable, "stock"):
        return {"stock_done": True}
    if catalogue.is_empty(tx):
        raise Refusal("There are no products yet. Import them, and the chain goes on.")
    rounds = rounds_left(tx, timetable, plan)
    later = [each for each in rounds if each.at >= tx.now + LEAST_TIME_TO_DECIDE]
    suppliers = [supplier for each in rounds if each not in later for supplier in each.suppliers]
    deadline = timetable.deadline(tx.now, later[0].at if later else timetable.time_of("pricing"), steps_left=3)
    waiting: Waiting = {}
    left_out: list[Line] = []
    for draft in draft_orders(tx, event, suppliers):
        left_out += draft.left_out
        if draft.change.lines:
            waiting |= propose(turn, PlaceOrder(), draft, deadline)
        else:
            text = " ".join(
                [
                    f"No order for {draft.change.supplier}.",
                    *(draft.evidence.warnings or ["Nothing runs short."]),
                ]
            )
            audit.record(tx, "skipped", text, About(event.id, "stock"))
    if not later:
        products = catalogue.products(tx, event.tag)
        left_out += [Line.of(each, cannot_order(each) or "") for each in products if each.supplier_id is None]
    _list_left_out(tx, timetable, "stock", "not-ordered.csv", left_out, "could not be ordered")
    done = [*plan["suppliers_done"], *(supplier.id for supplier in suppliers)]
    return {"waiting": waiting, "suppliers_done": done, "stock_done": not later}


def set_prices(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if _too_late(tx, timetable, "pricing"):
        return {}
    if not event.discount:
        audit.record(tx, "skipped", "The event has no discount, so no price changes.", About(event.id, "pricing"))
        return {}
    draft = draft_prices(tx, event, sale_terms(event, tx.store))
    _list_left_out(tx, timetable, "pricing", "not-discounted.csv", draft.left_out, "will not be discounted")
    if not draft.change.lines:
        text = f"No product is left that could be discounted for {event.name}."
        notify(tx, "skipped", text, About(event.id, "pricing"), subject=None)
        return {}
    deadline = timetable.deadline(tx.now, timetable.time_of("campaign"), steps_left=2)
    return {"waiting": propose(turn, ChangePrices(), draft, deadline)}


def write_campaign(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if _too_late(tx, timetable, "campaign"):
        return {}
    try:
        draft = draft_campaign(tx, event)
    except NothingToPropose as nothing:
        audit.record(tx, "skipped", str(nothing), About(event.id, "campaign"))
        return {}
    return {"waiting": propose(turn, SendCampaign(), draft, timetable.deadline(tx.now, timetable.time_of("sale")))}


def _too_late(tx: Tx, timetable: Timetable, step: Step) -> bool:
    over = tx.now >= timetable.event.ends_at(tx.store)
    if over:
        audit.record(tx, "skipped", "The event was over before this step could run.", About(timetable.event.id, step))
    return over


def _list_left_out(tx: Tx, timetable: Timetable, step: Step, name: str, lines: Iterable[Line], fate: str) -> None:
    if rows := [(line.sku, line.title, line.why) for line in lines]:
        artifacts.add(tx, timetable.event.id, step, name, spreadsheet.text(("sku", "title", "why"), rows))
        text = f"{words.count(len(rows), 'product')} {fate}. {name} says why."
        audit.record(tx, "left_out", text, About(timetable.event.id, step))
