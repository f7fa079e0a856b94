"""Tools for events, their chains and their sale prices."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import Field

from tminus.assistant.arguments import Day, EventId, Percent, Skip, Skus, Text
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, ask_for, proposes, reads
from tminus.db import events, proposals, runs, sales
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.occasions import occasions
from tminus.domain.pricing import sale_terms
from tminus.domain.proposal import Draft, Evidence
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.timetable import DAY, LEAST_TIME_TO_DECIDE, Step, Timetable
from tminus.domain.wishes import typed_wishes
from tminus.tools import views
from tminus.tools.discount_code import SetDiscountCode, read_code
from tminus.tools.end_sale import EndSale, all_of_it
from tminus.tools.event import EventChange, SetEvent, cancelled_event, moved_event, new_event
from tminus.tools.price_change import ChangePrices, draft_prices


@reads("promotion planned upcoming scheduled next coming running when previous")
def list_events(tx: Tx, when: Literal["coming", "past"] = "coming", skip: Skip = 0) -> Found:
    """The sales on the store's calendar, with their ids, dates and offers. Use it to get an event's id.

    Not for one event's progress: use get_chain.
    """
    every = events.between(tx, tx.today.min)
    found = [each for each in every if (each.last_day >= tx.today) == (when == "coming")]
    rows = [pick(each, "id name first_day last_day offer status") for each in found[:: 1 if when == "coming" else -1]]
    return Found(f"{words.count(len(found), f'{when} event')}.", rows[skip:])


@reads("promotion sale progress status ready track preparation plan went go result performed")
def get_chain(tx: Tx, event_id: EventId) -> Found:
    """An event's timeline: each step from purchase orders to the review, what happened in it and what waits. Use it
    for where an event stands, or how it went.

    Not for its prices: use list_sale_prices.
    """
    chain = views.get_chain(tx, event_id)
    rows = [
        pick(step, "title at state")
        | {
            "waiting": [f"{each.id} ({each.title})" for each in step.proposals if each.status == "open"],
            "latest": " ".join([entry.text for entry in step.history[:-4:-1]] or step.plan),
        }
        for step in chain.steps
    ]
    facts = pick(chain.event, "first_day last_day offer status") | {"offer": chain.offer, "sale": chain.sale_status}
    facts["code"] = chain.code and f"{chain.code.code}, {words.percent(chain.code.percent)} more off"
    return Found(chain.event.name, rows, facts, [f"{each.what} failed: {each.cause}" for each in chain.failing])


@reads("discounted reduced markdown marked down promotion offer which products items currently")
def list_sale_prices(tx: Tx, event_id: EventId, search: Text = "", skip: Skip = 0) -> Found:
    """The approved prices of an event's sale, before and after. Use it for what is or will be on sale.

    Not for prices that still wait for approval: use get_proposal.
    """
    approved = [each for each in sales.of_event(tx, events.get(tx, event_id).id) if each.status != "cancelled"]
    lines = [each for each in sales.lines_of(tx, approved) if search.lower() in f"{each.sku} {each.title}".lower()]
    rows = [pick(each, "sku title before after live_price state") for each in lines[skip : skip + MOST_ROWS + 1]]
    return Found(f"{words.count(len(lines), 'approved price')}.", rows)


@reads("holiday seasonal retail dates ideas opportunity when is christmas easter valentine mother father halloween")
def list_occasions(tx: Tx) -> Found:
    """Shopping occasions of the coming year in the store's country, with their dates. Use it for when one falls.

    Not for the store's own calendar: use list_events.
    """
    rows = [pick(each, "name first_day last_day") for each in occasions(tx.store.country, tx.today)]
    return Found("Occasions in the coming year.", rows)


def _ask(tx: Tx, event: Event) -> Start:
    """A first day that has passed could not be approved."""
    over = event.starts_at(tx.store) + DAY if event.status == "planned" else None
    evidence = Evidence(notes=[f"Its products: {', '.join(event.skus)}."] if event.skus else [])
    return ask_for(tx, SetEvent(), Draft(EventChange(event=event), evidence, useless_after=over))


@proposes("create add schedule plan set up run new put promotion flash weekend percent off clear markdown")
def propose_event(
    tx: Tx,
    name: Text,
    start: Day,
    end: Day,
    discount: Percent,
    tag: Annotated[Text, Field(description="Only this tag. With neither tag nor skus, all products")] = "",
    skus: Skus = (),
    clearance: Annotated[bool, Field(description="True to order no more stock for it")] = False,
) -> Start:
    """Proposes a sale for the calendar. Use it first for any promotion or clearance: once it is approved, its orders,
    prices and campaign follow as proposals.

    Not for an event that exists: use propose_event_move.
    """
    event = new_event(tx, name, str(start), str(end), str(discount), tag, clearance=clearance, skus=skus)
    if events.find(tx, event.id):
        raise Conflict(f"That event is on the calendar already, as {event.id}. Use get_chain to see where it stands.")
    return _ask(tx, event)


@proposes("reschedule postpone push back delay bring forward shift extend shorten longer earlier later sale promotion")
def propose_event_move(tx: Tx, event_id: EventId, start: Day | None = None, end: Day | None = None) -> Start:
    """Proposes other dates for an event. Without an end it keeps its length. Use it to move or extend one.

    Not for calling it off: use propose_event_cancellation.
    """
    event = moved_event(tx, event_id, str(start or ""), str(end or ""))
    if event == events.get(tx, event_id):
        raise Refusal("Those are its dates already. Give another start or end.")
    return _ask(tx, event)


@proposes("call off scrap delete remove drop abandon sale promotion calendar")
def propose_event_cancellation(tx: Tx, event_id: EventId) -> Start:
    """Proposes to cancel an event, with its prices and unsent mail. Use it when the whole event is off.

    Not for only bringing prices back: use propose_sale_end.
    """
    return _ask(tx, cancelled_event(tx, event_id))


def ahead_of_chain(tx: Tx, event: Event, step: Step, kind: str) -> datetime:
    """The deadline for a step that is drafted early: its own time, so that the chain never asks twice at once."""
    for each in proposals.of_event(tx, event.id):
        if each.kind == kind and each.status == "open":
            raise Conflict(f"Proposal {each.id} waits already ({each.title}). Ask the merchant to decide it.")
    if event.status != "planned":
        raise Conflict(f"{event.name} is {event.status}. Use propose_event for a new one.")
    run, order, at = runs.find(tx, event.id), get_args(Step), Timetable(event, tx.store).time_of(step)
    if run and run.step not in order[: order.index(step) + 1]:
        raise Conflict(f"The chain is past its {step} step. See get_chain, and use propose_redraft to ask again.")
    if step == "pricing" and not event.clearance and (run is None or run.step == "stock"):
        drafted = tx.store.show_time(at)
        raise Conflict(f"Prices depend on its orders, which come first. The chain proposes them on {drafted}.")
    if at - tx.now < LEAST_TIME_TO_DECIDE:
        raise Conflict("The chain proposes this itself once what waits before it is decided. Tell the merchant.")
    return at


@proposes("draft work out markdown discounted reduce cut promotion early")
def propose_sale(tx: Tx, event_id: EventId, max_discount: Percent | None = None, leave_out: Skus = ()) -> Start:
    """Drafts an approved event's sale prices now, within the margin floor, and proposes them. Use it for a clearance,
    or once the event's orders are decided, so as not to wait for the pricing step.

    Not for a sale that has no event yet: use propose_event.
    """
    event = events.get(tx, event_id)
    deadline = ahead_of_chain(tx, event, "pricing", ChangePrices.kind)
    if any(each.status == "scheduled" for each in sales.of_event(tx, event.id)):
        raise Conflict("Its prices are approved already. Use propose_campaign for its mail.")
    wishes = typed_wishes(str(max_discount or ""), skip=",".join(leave_out))
    draft = draft_prices(tx, event, sale_terms(event, tx.store, wishes))
    if not draft.change.lines:
        why = "".join(f" {line.sku}: {line.why}" for line in draft.left_out[:3])
        raise Refusal(f"No product could be discounted.{why} Tell the merchant.")
    return ask_for(tx, ChangePrices(), draft, event.id, deadline)


@proposes("stop finish early restore revert back normal full discounts promotion immediately")
def propose_sale_end(tx: Tx, event_id: EventId) -> Start:
    """Proposes to end an event's sale now: regular prices return, and unsent mail is withdrawn. Use it to stop early.

    Not for another last day: use propose_event_move.
    """
    return ask_for(tx, EndSale(), Draft(all_of_it(tx, event_id)), event_id)


@proposes("coupon voucher promo checkout create add extra percent")
def propose_discount_code(tx: Tx, event_id: EventId, code: Text, percent: Percent) -> Start:
    """Proposes a discount code that takes more off an event's sale prices. Use it when the merchant wants a code.

    Not for a code with no event: use propose_event first.
    """
    return ask_for(tx, SetDiscountCode(), Draft(read_code(event_id, code, str(percent))), events.get(tx, event_id).id)
