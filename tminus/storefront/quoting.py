"""A request for a quote, which lands in the merchant's inbox."""

from dataclasses import replace
from datetime import timedelta

from tminus.db import catalogue
from tminus.db.database import Lock
from tminus.db.shop import quotes
from tminus.domain import words
from tminus.domain.proposal import Draft, Evidence
from tminus.domain.shopping.cart import Plan
from tminus.domain.shopping.engine import Decision
from tminus.domain.shopping.quotes import Quote, QuotedLine
from tminus.graphs.resume import start_write
from tminus.storefront import shapes
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Arguments, Outcome, Tool
from tminus.storefront.trip import Trip
from tminus.tools.quote import AnswerQuote

QUOTES_PER_VISITOR = 3
ANSWER_WITHIN = timedelta(days=3)


def _request_quote(trip: Trip, _: Arguments) -> Outcome:
    tx, plan = trip.tx, trip.cart.plan
    assert plan is not None
    made = trip.decide_plan(plan)
    plan = plan.model_copy(update={"budget": made.budget})
    same = (each for each in trip.quotes if each.plan == plan and each.status in ("waiting", "quoted"))
    if (request := next(same, None)) is None:
        tx.lock(Lock.SHOP)
        in_all, own = quotes.recent(tx, trip.wall - timedelta(1), trip.shopper.visitor)
        if own >= QUOTES_PER_VISITOR or in_all >= trip.rules.quotes_per_day:
            raise Refused("RATE_LIMITED", "The shop has all the requests that it can take today.", "Ask tomorrow.")
        number = quotes.next_number(tx)
        proposal_id = start_write(tx, AnswerQuote(), _draft(trip, number, plan, made), tx.now + ANSWER_WITHIN)
        quotes.add(tx, number, trip.cart_id, trip.shopper.visitor, trip.wall, plan, proposal_id)
        trip.cart.quotes = True
        trip.look_again("quotes")
        request = trip.quotes[0]
    result = {"requested": True, "quote": shapes.quote(trip, request), "continue_url": trip.continue_url}
    result["message"] = "The merchant's answer will show in get_cart, and on the shopper's page."
    return Outcome(result, f"Asked the shop for a quote (number {request.number}).", products=list(plan.lines))


def _draft(trip: Trip, number: int, plan: Plan, made: Decision) -> Draft[Quote]:
    """At list prices, for the merchant to edit. The shopper sees none of it until it is approved."""
    show, products, lines = trip.currency.show, catalogue.by_id(trip.tx, list(plan.lines)), []
    for each in made.lines:
        cost, short = products[each.id].cost, f"{each.short:,} short" if each.short else None
        why = f"It costs you {show(cost)}." if cost else "Its cost is not known."
        assert each.item is not None
        # A quote outlasts a sale, so it starts from the regular price.
        price = replace(each.item, price=each.item.regular).unit_price(each.quantity, trip.currency)
        figures = {"quantity": each.quantity, "unit_price": price, "list_price": price, "short": each.short}
        lines.append(QuotedLine.of(products[each.id], why, flag=short, **figures))
    needed_by = None if plan.within_days is None else trip.today + timedelta(plan.within_days)
    ready = max(each.item.listing.ready_in_days for each in made.lines if each.item)
    notes = [f"The shopper wrote: “{plan.customisation}”"] if plan.customisation else []
    notes += [f"They need it by {words.day(needed_by)}."] if needed_by else []
    notes += [f"They will pay {show(plan.budget)} at most."] if plan.budget is not None else []
    notes.append("The draft has your regular prices, with quantity breaks.")
    days = max(ready, 7 if plan.within_days is None else min(plan.within_days, 7))
    quote = Quote(
        lines=lines, number=number, customisation=plan.customisation, budget=plan.budget, needed_by=needed_by, days=days
    )
    return Draft(quote, Evidence(notes=notes))


TOOLS = (
    Tool(
        "request_quote",
        "Send the plan, with all its constraints, to the merchant for a price and a date.",
        Arguments,
        _request_quote,
        when="plan_quoted",
        writes=True,
        alone=True,
        flag="requested",
    ),
)
