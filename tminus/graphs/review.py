"""The review after an event: forecast against actual, margin, and the stock left."""

from datetime import timedelta
from decimal import Decimal

from tminus.connectors import spreadsheet
from tminus.db import artifacts, audit, campaigns, history, mail, sales
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.db.sales import SoldAt
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.letter import describe_tally
from tminus.domain.timetable import Timetable
from tminus.graphs.nodes import Plan
from tminus.tools.evidence import get_outlook
from tminus.tools.tell import notify
from tminus.tools.waits import Turn


def review(turn: Turn, timetable: Timetable, plan: Plan) -> Plan:
    tx, event = turn.tx, timetable.event
    prices = sales.lines_of(tx, [sale for sale in sales.of_event(tx, event.id) if sale.status == "ended"])
    findings = _what_sold(tx, event, {each.product_id: each for each in prices})
    if prices:
        own = [each.sku for each in prices if each.state == "own_price"]
        back = sum(each.live_price == each.before for each in prices if each.state != "own_price")
        findings.append(f"{back:,} of {words.count(len(prices), 'sale price')} are back at the regular price.")
        if own:
            findings.append(f"Prices that you set yourself were kept: {words.some(own)}.")
    for campaign in campaigns.of_event(tx, event.id):
        findings.append(f"The {campaign.purpose} mail: {describe_tally(mail.get(tx, campaign.message_id).tally)}.")
    text = "\n".join([f"Review of {event.name}.", *findings])
    audit.retire_notices(tx, event.id, ["selling_out", "slipped", "unwound"])
    notify(tx, "reviewed", text, About(event.id, "review"), subject=f"Review of {event.name}")
    return {}


def _what_sold(tx: Tx, event: Event, on_sale: dict[int, SoldAt]) -> list[str]:
    store, outlook = tx.store, get_outlook(tx, tx.today)
    rows = {each.id: row for row, each in enumerate(outlook.products) if event.covers(each) and not outlook.aside[row]}
    stock = {key: None if row in outlook.parts else outlook.available(row, outlook.stock) for key, row in rows.items()}
    value = store.currency.round(
        sum(((stock[key] or 0) * (outlook.products[row].cost or Decimal(0)) for key, row in rows.items()), Decimal(0))
    )
    sold_out = sum(stock.get(key) == 0 for key in on_sale)
    left = f"Stock left: {store.currency.show(value)} at cost, with {words.count(sold_out, 'sale product')} sold out."
    last_day = history.last_day(tx)
    if last_day is None or last_day < event.last_day or outlook.history.period != "day":
        return ["The imported sales do not cover its days one by one, so what it sold is not known.", left]

    earlier = timedelta(weeks=(event.last_day - event.first_day).days // 7 + 1)
    during = history.sold(tx, rows, event.first_day, event.last_day)
    before = history.sold(tx, rows, event.first_day - earlier, event.last_day - earlier)
    table, takings, margin = [], Decimal(0), Decimal(0)
    for key, row in rows.items():
        product, cost, line = outlook.products[row], outlook.products[row].cost, on_sale.get(key)
        units, taken = during.get(key, (0, None))
        if taken is None:
            taken = units * (line.after if line and line.state == "on" else product.price or Decimal(0))
        earned = None if cost is None else store.currency.round(store.without_tax(taken) - units * cost)
        takings, margin = takings + taken, margin + (earned or 0)
        table.append((product.sku, product.title, line and line.expected, units, taken, earned, stock[key]))
    header = ("sku", "title", "forecast", "units", "takings", "margin", "stock_left")
    artifacts.add(tx, About(event.id, "review"), "review.csv", spreadsheet.text(header, table))

    show, then = store.currency.show, words.days(event.first_day - earlier, event.last_day - earlier)
    findings = [
        f"It sold {words.count(sum(units for units, _ in during.values()), 'unit')} "
        f"for {show(store.currency.round(takings))}, at a margin of {show(margin)}, "
        f"against {words.count(sum(units for units, _ in before.values()), 'unit')} on {then}."
    ]
    if on_sale:
        actual, expected = (
            sum(during.get(key, (0,))[0] for key in on_sale),
            sum(each.expected for each in on_sale.values()),
        )
        findings.append(f"Sale products sold {actual:,} against a forecast of {expected:,}.")
    if store.rehearsal:
        findings.append("These are the imported sales, which a rehearsal's prices do not move.")
    return [*findings, left]
