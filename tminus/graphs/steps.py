"""The chain's three drafting steps. Each proposes through a write tool, or says why there is nothing to propose."""

from datetime import date

from tminus.db import audiences, audit, catalogue, orders, proposals, sales, services
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.campaign import Purpose, in_the_models_words
from tminus.domain.pricing import sale_terms
from tminus.domain.questions import Reading, copy_question
from tminus.domain.refusal import Refusal
from tminus.domain.timetable import LEAST_TIME_TO_DECIDE, Round, Step, Timetable
from tminus.domain.wishes import Wishes
from tminus.graphs.nodes import Plan, answer_to, ask_model
from tminus.graphs.ordering import list_left_out, order_round
from tminus.tools.campaign import SendCampaign, draft_campaign
from tminus.tools.gate import Waiting, propose
from tminus.tools.price_change import ChangePrices, draft_prices
from tminus.tools.restocking import get_event_request
from tminus.tools.tell import notify
from tminus.tools.waits import Turn
from tminus.tools.write import NothingToPropose


def rounds_left(tx: Tx, timetable: Timetable, plan: Plan) -> list[Round]:
    suppliers = catalogue.suppliers_for(tx, timetable.event)
    return timetable.rounds(supplier for supplier in suppliers if supplier.id not in plan["suppliers_done"])


def orders_that_stand(tx: Tx, event: Event, plan: Plan) -> Plan:
    """A day's slip is not worth a second order from every supplier, since the everyday restock makes it up."""
    was = [date.fromisoformat(each) for each in plan.get("ordered_for", [])]
    nudged = was and event.status == "planned" and tx.store.settings.restock_weeks and event.is_nudged_from(*was)
    if not (nudged and (placed := orders.suppliers_of_event(tx, event.id))):
        return {"ordered_for": [str(event.first_day), str(event.last_day)], "suppliers_done": []}
    text = (
        f"It moved so little that the orders with {words.count(len(placed), 'supplier')} still serve. "
        "The everyday restock makes up the rest."
    )
    audit.record(tx, "skipped", text, About(event.id, "stock"))
    return {"ordered_for": plan["ordered_for"], "suppliers_done": placed}


def order_stock(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if too_late(tx, timetable, "stock"):
        return {"stock_done": True}
    if event.clearance:
        audit.record(tx, "skipped", "It is a clearance, so nothing is ordered for it.", About(event.id, "stock"))
        return {"stock_done": True}
    if catalogue.is_empty(tx):
        raise Refusal("There are no products yet. Import them, and the chain goes on.")
    rounds = rounds_left(tx, timetable, plan)
    later = [each for each in rounds if each.at >= tx.now + LEAST_TIME_TO_DECIDE]
    suppliers = [supplier for each in rounds if each not in later for supplier in each.suppliers]
    deadline = timetable.deadline(tx.now, later[0].at if later else timetable.time_of("pricing"), steps_left=3)
    ordered = order_round(turn, get_event_request(tx, event, suppliers), deadline, plan, last=not later)
    if ordered["transfers_asked"]:
        return ordered
    done = [*plan["suppliers_done"], *(supplier.id for supplier in suppliers)]
    return ordered | {"suppliers_done": done, "stock_done": not later}


def set_prices(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event, about = turn.tx, timetable.event, About(timetable.event.id, "pricing")
    if too_late(tx, timetable, "pricing"):
        return {}
    if not event.discount:
        audit.record(tx, "skipped", "The event has no discount, so no price changes.", about)
        return {}
    approved = any(sale.status == "scheduled" for sale in sales.of_event(tx, event.id))
    if approved or _rejected_early(tx, event, ChangePrices.kind):
        audit.record(tx, "skipped", f"The prices were {'approved' if approved else 'rejected'} ahead of time.", about)
        return {}
    draft = draft_prices(tx, event, sale_terms(event, tx.store, Wishes()))
    list_left_out(tx, about, "not-discounted.csv", list(draft.left_out), "will not be discounted")
    if not draft.change.lines:
        if not any(sale.status == "running" for sale in sales.of_event(tx, event.id)):
            notify(tx, "skipped", f"No product could be discounted for {event.name}.", about, subject=None)
        return {}
    deadline = timetable.deadline(tx.now, timetable.time_of("campaign"), steps_left=2)
    return {"waiting": propose(turn, ChangePrices(), draft, deadline)}


def start_campaign(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if _rejected_early(tx, event, SendCampaign.kind):
        audit.record(tx, "skipped", "The mail was rejected ahead of time.", About(event.id, "campaign"))
        return {}
    if not (services.has_model(tx) and audiences.has_subscribers(tx)) or tx.now >= event.ends_at(tx.store):
        return write_campaign(turn, timetable, plan)
    question = copy_question(tx.store.name, event.name, event.tag, discounted=bool(sales.of_event(tx, event.id)))
    return {"copy_asked": ask_model(turn, question)}


def write_campaign(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event, asked = turn.tx, timetable.event, plan.get("copy_asked")
    waiting: Waiting = {}
    purposes: list[Purpose] = ["launch", "reminder"] if event.reminder else ["launch"]
    for purpose in () if too_late(tx, timetable, "campaign") else purposes:
        try:
            draft = draft_campaign(tx, event, purpose, Wishes())
        except NothingToPropose as nothing:
            audit.record(tx, "skipped", str(nothing), About(event.id, "campaign"))
            continue
        if asked and purpose == "launch" and not isinstance(answer := answer_to(tx, asked), Reading):
            draft = in_the_models_words(draft, answer, tx.store)
        waiting |= propose(turn, SendCampaign(), draft, timetable.deadline(tx.now, timetable.time_of("check")))
    return {"waiting": waiting, "copy_asked": None}


def _rejected_early(tx: Tx, event: Event, kind: str) -> bool:
    """Whether the merchant's last word on a draft that the assistant made for these dates was no."""
    asked = [each.id for each in proposals.of_event(tx, event.id) if each.kind == kind]
    last = proposals.get(tx, asked[-1]) if asked else None
    return last is not None and (last.status, last.event_revision) == ("rejected", event.revision)


def too_late(tx: Tx, timetable: Timetable, step: Step) -> bool:
    over = tx.now >= timetable.event.ends_at(tx.store)
    if over:
        audit.record(tx, "skipped", "The event was over before this step could run.", About(timetable.event.id, step))
    return over
