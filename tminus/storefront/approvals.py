"""What waits for the shopper, and what their answer does. No tool leads here."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Literal
from urllib.parse import quote

from tminus.connectors.platforms.cart_links import cart_link
from tminus.db import services, stop
from tminus.db.audit import About
from tminus.db.shop import orders, quotes, terms
from tminus.db.shop.orders import Bought
from tminus.domain import words
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.shopping.cart import Card, Details, Plan
from tminus.domain.shopping.engine import Decision
from tminus.domain.shopping.quotes import SoldLine
from tminus.storefront.buying import gift_obstacles, refuse_hoarding, unmet
from tminus.storefront.planning import refuse_a_full_cart, swap_for, swapped
from tminus.storefront.rounds import Refused
from tminus.storefront.trip import Trip, new_key
from tminus.tools.hand_over import NOTICE
from tminus.tools.tell import notify

ORDERS_PER_VISITOR = 5


@dataclass(frozen=True)
class Ask:
    """A card as the shopper sees it, worked out afresh each time."""

    id: str
    kind: Literal["swap", "gift", "checkout", "quote"]
    title: str
    rows: list[tuple[str, str]]
    notes: list[str]
    reason: str = ""
    """In the agent's words."""
    obstacle: str | None = None

    @property
    def seen(self) -> str:
        """An approval carries this, so that it is of what was shown and of nothing else."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def asks(trip: Trip) -> list[Ask]:
    found = [_card(trip, card) for card in trip.cart.cards]
    found += [_quote(trip, each) for each in trip.quotes if each.status == "quoted"]
    return found + ([_checkout(trip, trip.checkout)] if trip.checkout and trip.cart.lines else [])


def _how(trip: Trip, made: Decision) -> list[str]:
    how = made.fulfilment
    return [f"{how.method}, {words.day(how.on)}{f', {how.hours}' if how.hours else ''}."] if how else []


def _card(trip: Trip, card: Card) -> Ask:
    item, show = trip.visible(card.item_id), trip.currency.show
    if item is None:
        return Ask(card.id, card.kind, "A proposal", [], [], obstacle="That product is no longer sold.")
    cost = item.unit_price(card.quantity, trip.currency) * card.quantity
    rows = [(f"{card.quantity:,} × {item.title}", show(cost))]
    if card.replaces is None:
        obstacle = next((each.text for each in gift_obstacles(trip, item, card)), None)
        return Ask(card.id, "gift", f"A gift idea: {item.title}", rows, [], card.reason, obstacle)
    try:
        before, after, _ = swap_for(trip, card.replaces, item, card.quantity)
    except Refused:
        return Ask(card.id, "swap", f"Swap for {item.title}?", rows, [], obstacle="What it would replace is gone.")
    old = next(each for each in before.lines if each.id == card.replaces)
    more = after.total - before.total
    notes = [f"{show(abs(more))} {'more' if more > 0 else 'less'}." if more else "The same price."]
    notes += ["The same delivery."] if after.fulfilment and before.fulfilment == after.fulfilment else _how(trip, after)
    obstacle = next((each.text for each in after.obstacles(item.id)), None)
    return Ask(card.id, "swap", f"Swap {old.title} for {item.title}?", rows, notes, card.reason, obstacle)


def _rows(trip: Trip, bought: Bought, fee: str) -> list[tuple[str, str]]:
    rows = [(f"{line.quantity:,} × {line.title}", line.total) for line in bought.lines]
    rows += [(fee, bought.fee)] if bought.fee else []
    return [(name, trip.currency.show(amount)) for name, amount in (*rows, ("Total", bought.total))]


def _from_cart(made: Decision) -> Bought:
    how = made.fulfilment
    lines = [
        SoldLine(
            product_id=each.id,
            sku=item.sku,
            title=item.title,
            why="",
            quantity=each.quantity,
            unit_price=each.unit_price,
        )
        for each in made.lines
        if (item := each.item)
    ]
    return Bought(
        lines=lines, fee=how.fee if how else Decimal(0), method=how.method if how else "", on=how.on if how else None
    )


def _checkout(trip: Trip, order: orders.Order) -> Ask:
    made, own = trip.decide_cart(), trip.shelf.has_checkout
    bought, obstacle = _from_cart(made), next((each.text for each in unmet(made)), None)
    paying = "You pay at the shop's own checkout, which adds any tax or postage." if own else "You pay when you get it."
    notes = [*_how(trip, made), paying]
    return Ask(order.id, "checkout", "Approve this order?", _rows(trip, bought, bought.method), notes, "", obstacle)


def _from_quote(trip: Trip, request: quotes.Request) -> Bought:
    offer = request.answer
    assert offer is not None
    lines = [SoldLine.model_validate(line.model_dump() | {"why": "", "flag": None}) for line in offer.lines]
    day = trip.today + timedelta(offer.days)
    method = f"Quote {request.number}"
    return Bought(lines=lines, fee=offer.extra, method=method, on=day, customisation=offer.customisation)


def _quote(trip: Trip, request: quotes.Request) -> Ask:
    bought = _from_quote(trip, request)
    assert bought.on and request.valid_until
    notes = [f"With “{bought.customisation}”."] if bought.customisation else []
    notes += [
        f"Ready by {words.day(bought.on)}.",
        f"The offer stands until {trip.tx.store.show_time(request.valid_until)}.",
    ]
    budget = request.plan.budget
    notes += [f"It is over your {trip.currency.show(budget)}."] if budget is not None and bought.total > budget else []
    rows = _rows(trip, bought, "Custom work and delivery")
    title = "The shop has answered with a quote"
    return Ask(f"quote-{request.number}", "quote", title, rows, notes, obstacle=_overtaken(trip, request))


def _overtaken(trip: Trip, request: quotes.Request) -> str | None:
    """The merchant quoted on the stock of the day, and may have meant to make up what it lacked, but no more."""
    quoted = {line.product_id: line for line in request.answer.lines} if request.answer else {}
    for each in trip.decide(Plan(lines={key: line.quantity for key, line in quoted.items()})).lines:
        if each.item is None or each.short > quoted[each.id].short:
            return f"{quoted[each.id].title} can no longer be had as quoted. Refuse this, and ask for a new quote."
    return None


def answer(trip: Trip, ask_id: str, seen: str, accept: bool, details: Details | None) -> tuple[str, str | None]:
    """Returns what was done and, for the store's own checkout, where the shopper goes next."""
    trip.lock_shop()
    ask = next((each for each in asks(trip) if each.id == ask_id), None)
    if ask is None:
        raise Conflict("That has been answered or withdrawn already.")
    if accept and (ask.obstacle or ask.seen != seen):
        raise Conflict(ask.obstacle or "It has changed since you saw it. Look again before you approve.")
    if ask.kind == "checkout":
        if accept:
            return _approve_checkout(trip, ask.id, details)
        orders.withdraw(trip.tx, trip.cart_id)
        return "Did not approve the order.", None
    if ask.kind == "quote":
        request = next(each for each in trip.quotes if ask.id == f"quote-{each.number}")
        quotes.settle(trip.tx, request.number, "accepted" if accept else "refused")
        return _accept_quote(trip, request, details) if accept else "Refused the quote.", None
    card = next(each for each in trip.cart.cards if each.id == ask.id)
    trip.cart.cards.remove(card)
    return _accept_card(trip, card) if accept else f"Refused the {card.kind}.", None


def _accept_card(trip: Trip, card: Card) -> str:
    cart, title, old = trip.cart, trip.shelf.items[card.item_id].title, card.replaces or 0
    lines, plan = cart.lines, cart.plan
    planned = plan is not None and old in plan.lines
    if plan and planned:
        plan = plan.model_copy(update={"lines": swapped(plan.lines, old, card.item_id, card.quantity)})
    if old in lines or not planned or (cart.refused and cart.refused[0] == old):
        refuse_a_full_cart(trip, card.item_id)
        lines = swapped(lines, old, card.item_id, card.quantity)
    cart.change(f"the swap for {title}" if old else f"adding {title}", lines, plan)
    cart.refused = None
    return f"Accepted the swap for {title}." if old else f"Approved {title}, which is now in the cart."


def _approve_checkout(trip: Trip, order_id: str, details: Details | None) -> tuple[str, str | None]:
    made, link = trip.decide_cart(), None
    bought = _from_cart(made)
    if trip.shelf.has_checkout:
        link = _checkout_link(trip, bought)
        orders.send_to_checkout(trip.tx, order_id, bought, link, trip.wall)
        told = f"Approved {trip.currency.show(bought.total)}, to pay at the shop's checkout."
    else:
        brought = made.fulfilment is not None and not made.fulfilment.collected
        if brought and not (details and details.address and details.postcode == trip.profile.postcode):
            raise Refusal("Save your name, email, address and postcode under Your details first, or choose to collect.")
        refuse_hoarding(trip, trip.cart.lines)
        told = _place(trip, order_id, bought, details)
    cart = trip.cart
    cart.lines, cart.plan, cart.prepared, cart.refused, cart.history, cart.claimed = {}, None, None, None, [], False
    return told, link


def _checkout_link(trip: Trip, bought: Bought) -> str:
    if template := trip.rules.checkout_url:
        return template.replace("{items}", ",".join(f"{quote(each.sku, '')}:{each.quantity}" for each in bought.lines))
    platform, ids = trip.shelf.platform, terms.platform_ids(trip.tx, [line.product_id for line in bought.lines])
    assert platform is not None
    for line in (line for line in bought.lines if line.product_id not in ids):
        raise Refusal(f"{line.title} cannot be bought at the shop's checkout. Take it out of the cart.")
    quantities = {ids[line.product_id]: line.quantity for line in bought.lines}
    return cart_link(platform.state["platform"], services.values(trip.tx, platform), quantities)


def _accept_quote(trip: Trip, request: quotes.Request, details: Details | None) -> str:
    """The order is begun and placed in one, so a checkout that is waiting gives way."""
    order_id = new_key()
    orders.withdraw(trip.tx, trip.cart_id)
    orders.begin(trip.tx, [orders.Order(id=order_id, cart_id=trip.cart_id, at=trip.wall)])
    trip.cart.checks_out, trip.cart.plan = True, None
    return _place(trip, order_id, _from_quote(trip, request), details)


def _place(trip: Trip, order_id: str, bought: Bought, details: Details | None) -> str:
    """Its stock is kept back. The count itself changes only when the merchant hands it over."""
    tx, visitor, yesterday = trip.tx, trip.shopper.visitor, trip.wall - timedelta(1)
    if stop.is_stopped(tx):
        raise Refusal("The shop is not taking orders just now. Your cart is kept: try again later.")
    if details is None:
        raise Refusal("Save your name and email under Your details first, so that the shop knows whose order it is.")
    own, in_all = orders.placed_since(tx, yesterday, visitor), orders.placed_since(tx, yesterday)
    if own >= ORDERS_PER_VISITOR or in_all >= trip.rules.orders_per_day:
        raise Refusal("The shop cannot take another unpaid order from here today. Try tomorrow.")
    quiet = not orders.placed_since(tx, trip.wall - timedelta(hours=1))
    label = orders.label(orders.place(tx, order_id, visitor, bought, details, trip.wall))
    span = (bought.on or trip.today) - trip.today + timedelta(trip.rules.collect_days)
    for line in bought.lines:
        if item := trip.shelf.items.get(line.product_id):
            trip.hold(item, line.quantity, span, order_id)
    # However many orders come, the inbox has one notice, and a run of them is one mail.
    orders.dismiss_notices(tx, NOTICE)
    total, waiting = trip.currency.show(bought.total), words.count(orders.count_waiting(tx), "order")
    text = f"A shopper placed order {label}, for {total}. Under Shop: {waiting} to hand over."
    notify(tx, NOTICE, text, About(), "a new order" if quiet else None)
    return f"Placed order {label}, for {total}."
