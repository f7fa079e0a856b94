"""The chain's last two steps, which only look and report. Prices and mail do not depend on them."""

from datetime import timedelta
from decimal import Decimal

from tminus.connectors import spreadsheet
from tminus.db import artifacts, audit, campaigns, catalogue, history, mail, sales
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.letter import describe_tally
from tminus.domain.timetable import Timetable
from tminus.graphs.nodes import Plan
from tminus.tools.tell import notify
from tminus.tools.waits import Turn


def check_sale(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    if not sales.of_event(tx, event.id):
        audit.record(tx, "started", f"{event.name} has begun, with no price changes.", About(event.id, "sale"))
    elif prices := sales.prices_of_event(tx, event.id):
        rows = ((each.sku, each.title, each.before, each.after, each.live_price) for each in prices)
        table = spreadsheet.text(("sku", "title", "regular_price", "approved_price", "live_price"), rows)
        artifacts.add(tx, event.id, "sale", "prices-at-the-start.csv", table)
    return {}


def review(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    findings = [_what_sold(tx, event)]
    if prices := sales.prices_of_event(tx, event.id):
        own = [each.sku for each in prices if each.left_sale]
        back = sum(each.live_price == each.before for each in prices if not each.left_sale)
        findings.append(f"{back:,} of {words.count(len(prices), 'sale price')} are back at the regular price.")
        if own:
            findings.append(f"Prices that you set yourself were kept: {words.some(own)}.")
    if campaign := campaigns.of_event(tx, event.id):
        findings.append(f"The campaign: {describe_tally(mail.get(tx, campaign.message_id).tally)}.")
    text = " ".join([f"Review of {event.name}.", *findings])
    notify(tx, "reviewed", text, About(event.id, "review"), subject=f"Review of {event.name}")
    return {}


def _what_sold(tx: Tx, event: Event) -> str:
    covered = history.covered(tx)
    if covered is None or covered[1] < event.last_day:
        return "The imported sales do not reach its last day, so what it sold is not known."
    products = {product.id: product for product in catalogue.products(tx, event.tag)}
    earlier = timedelta(weeks=(event.last_day - event.first_day).days // 7 + 1)
    during = history.sold(tx, products, event.first_day, event.last_day)
    before = history.sold(tx, products, event.first_day - earlier, event.last_day - earlier)
    rows = (
        (
            each.sku,
            each.title,
            *during.get(each.id, (0, None)),
            before.get(each.id, (0, None))[0],
            each.on_hand,
        )
        for each in products.values()
    )
    header = ("sku", "title", "units", "takings", "units_in_the_days_before", "on_hand")
    artifacts.add(tx, event.id, "review", "review.csv", spreadsheet.text(header, rows))

    def total(sold: dict[int, tuple[int, Decimal | None]]) -> str:
        takings = tx.store.currency.round(sum((taken for _, taken in sold.values() if taken), Decimal(0)))
        units = words.count(sum(units for units, _ in sold.values()), "unit")
        return f"{units} for {tx.store.currency.show(takings)}" if takings else units

    then = words.days(event.first_day - earlier, event.last_day - earlier)
    played = " These are the imported sales, which a rehearsal's prices do not move." if tx.store.rehearsal else ""
    return f"It sold {total(during)}, against {total(before)} on {then}.{played}"
