"""Keeping an eye on stock, from the last approval to the end of the sale. Prices and mail do not depend on this."""

from datetime import datetime
from decimal import Decimal

from tminus.connectors import spreadsheet
from tminus.db import artifacts, audit, campaigns, catalogue, orders, proposals, sales
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import set_aside
from tminus.domain.prices import Floors
from tminus.domain.pricing import why_short
from tminus.domain.proposal import Draft, Evidence
from tminus.domain.timetable import DAY, Timetable
from tminus.graphs.nodes import Plan
from tminus.graphs.steps import too_late
from tminus.tools.campaign import SendCampaign
from tminus.tools.end_sale import EndSale, take_off
from tminus.tools.evidence import get_declined_orders, get_outlook
from tminus.tools.gate import Waiting, propose
from tminus.tools.tell import notify
from tminus.tools.waits import Turn
from tminus.tools.write import NothingToPropose

MOST_NAMED = 5


def _no_longer_allowed(tx: Tx, event: Event) -> dict[int, str]:
    """Approved prices that a later cost, limit or exclusion has overtaken."""
    prices = sales.approved_prices(tx, max(tx.now, event.starts_at(tx.store)), event.ends_at(tx.store), event.id)
    floors, faults = Floors(tx.store, sales.deepest_code(tx, event.starts_at(tx.store), event.ends_at(tx.store))), {}
    for key, product in catalogue.by_id(tx, prices).items():
        floor = floors.of(product.price or Decimal(0), product.cost)
        if reason := set_aside(product, tx.store.settings) or (
            prices[key].after < floor.price and f"It now breaks {floor.limit}."
        ):
            faults[key] = reason
    return faults


def _short_of(tx: Tx, event: Event) -> dict[int, str]:
    covers, declined = get_outlook(tx, event.last_day).covers(event), get_declined_orders(tx, event)
    return {each.product.id: why_short(each, declined) for each in covers if each.short and each.product.id in declined}


def correct(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    """If a delivery has slipped past the start, or a price no longer keeps the limits, proposes doing without it."""
    tx, event = turn.tx, timetable.event
    if tx.now >= event.ends_at(tx.store):
        return {}
    slipped = orders.slipped(tx, event.first_day) if tx.today <= event.first_day else {}
    short = _short_of(tx, event) if slipped else {}
    cause = f"Some of the prices for {event.name} no longer keep your limits."
    if short:
        cause = f"{words.some(sorted(set(slipped.values())))} will not be here in time for {event.name}."
    if not (reasons := _no_longer_allowed(tx, event) | short):
        return {}
    asked = proposals.products_in(tx, EndSale.kind, ("open", "rejected", "expired"), event.id)
    deadline = timetable.deadline(tx.now, timetable.mail_at)
    waiting: Waiting = {}
    unasked = {key: reason for key, reason in reasons.items() if key not in asked}
    change = take_off(tx, event.id, sales.of_event(tx, event.id), unasked.get)
    if change.lines:
        waiting |= propose(turn, EndSale(), Draft(change, Evidence(warnings=[cause])), deadline)
    # A price that breaks a limit leaves its mail true. If it is taken off, the mail's release asks again.
    for campaign in campaigns.of_event(tx, event.id) if short else ():
        tool, old = SendCampaign(), proposals.get(tx, campaign.proposal_id)
        features_one = any(line.product_id in short for line in tool.change(tx, old).lines)
        if features_one and campaigns.leave_schedule(tx, campaign, "held"):
            audit.record(tx, "held", f"The approved mail is held. {cause}", tool.about(old))
            try:
                draft = tool.draft_again(tx, old, tool.again(old))
            except NothingToPropose:
                continue
            draft.evidence.warnings.insert(0, f"{cause} The approved mail is held, and this one is corrected.")
            waiting |= propose(turn, tool, draft, deadline, replaces=old.id)
    if waiting:
        text = f"{cause} {words.count(len(waiting), 'corrected proposal')} went to your inbox."
        notify(
            tx,
            "slipped",
            text,
            About(event.id, "check"),
            subject="a delivery will be late" if slipped else "check some sale prices",
        )
    return {"waiting": waiting}


def last_check(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if too_late(tx, timetable, "check"):
        return {"checked": True}
    corrected = correct(turn, timetable, plan)
    prices = sales.approved_prices(tx, event.starts_at(tx.store), event.ends_at(tx.store), event.id)
    placed = [order for order in orders.of_event(tx, event.id) if order.status != "cancelled"]
    mails = campaigns.of_event(tx, event.id)
    text = (
        f"Last check: {sum(order.status == 'received' for order in placed)} "
        f"of {words.count(len(placed), 'order')} received, "
        f"{words.count(len(prices), 'sale price')} and {words.count(len(mails), 'mail')} ready."
    )
    audit.record(tx, "checked", text, About(event.id, "check"))
    return corrected | {"checked": True}


def next_look(tx: Tx, timetable: Timetable, plan: Plan) -> datetime:
    at = plan.get("watch_at")
    return datetime.fromisoformat(at) if at else timetable.time_of("sale")


def watch_sale(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    """At the start, and each morning after it."""
    tx, event, about = turn.tx, timetable.event, About(timetable.event.id, "sale")
    if tx.now >= event.ends_at(tx.store):
        return {"watch_at": None}
    lines = sales.lines_of(tx, [sale for sale in sales.of_event(tx, event.id) if sale.status == "running"])
    if "watch_at" not in plan and lines:
        rows = (
            (each.sku, each.title, each.before, each.after, each.live_price) for each in lines if each.state == "on"
        )
        table = spreadsheet.text(("sku", "title", "regular_price", "approved_price", "live_price"), rows)
        artifacts.add(tx, about, "prices-at-the-start.csv", table)
    elif "watch_at" not in plan:
        audit.record(tx, "started", f"{event.name} has begun, with no price changes.", about)
    warned = plan.get("warned", [])
    on_sale = {each.product_id for each in lines if each.state == "on"}
    covers = get_outlook(tx, event.last_day).covers(event) if on_sale else []
    running_out = [each for each in covers if each.short and each.demand and each.product.id in on_sale]
    named = sorted(running_out, key=lambda each: ((each.stock or 0) - each.demand) * (each.product.price or 0))[
        :MOST_NAMED
    ]
    if any(each.product.id not in warned for each in named):
        listed = "; ".join(
            f"{each.product.title} ({each.stock:,} left, about {each.demand:,} wanted)" for each in named
        )
        text = (
            f"{words.count(len(running_out), 'product')} may sell out before {event.name} ends. The largest: {listed}."
        )
        audit.retire_notices(tx, event.id, ["selling_out"])
        notify(tx, "selling_out", text, about, subject="products are selling out")
        warned = [*warned, *(each.product.id for each in named)]
    tomorrow = tx.store.at(tx.today + DAY, tx.store.settings.step_hour)
    return {"watch_at": tomorrow.isoformat() if tx.today < event.last_day else None, "warned": warned}
