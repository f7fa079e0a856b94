"""Filling the cart, asking to check out, recommending and reserving."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import timedelta

from pydantic import Field

from tminus.db.ids import new_id
from tminus.db.shop import holds, orders
from tminus.domain.shopping.cart import Card, Plan
from tminus.domain.shopping.engine import Decision
from tminus.domain.shopping.listing import Item
from tminus.domain.shopping.reasons import Reason
from tminus.storefront import shapes
from tminus.storefront.browsing import Wanted
from tminus.storefront.planning import PENDING, alternatives, put_card, refuse_a_full_cart
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Arguments, Budget, Json, Outcome, ProductId, Sentence, Tool
from tminus.storefront.trip import Trip, new_key

LAPSES_A_DAY = 5
_FEW_UNITS, _FEW_PRODUCTS = 3, 5
_SHOPPERS_AT_AN_ADDRESS = 10
_GIFTS_TRIED = 30


class Gift(Arguments):
    recipient: Sentence = Field(description="Who it is for, and what they like")
    budget: Budget = None
    id: ProductId | None = Field(None, description="Your own pick. Without it, the shop picks")
    reason: Sentence = Field("", description="Why it suits them")


def try_line(trip: Trip, item: Item, quantity: int) -> list[Reason]:
    """What keeps the cart from having that many. A refusal is remembered, so that alternatives are offered."""
    refuse_a_full_cart(trip, item.id)
    made = trip.decide_cart({item.id: quantity})
    obstacles = made.obstacles(item.id)
    trip.turned_away(made, item.id)
    if obstacles:
        trip.cart.refused = (item.id, quantity)
    return obstacles


def _add(trip: Trip, given: Wanted) -> Outcome:
    cart, item = trip.cart, trip.item(given.id)
    quantity = cart.lines.get(item.id, 0) + given.quantity
    if obstacles := try_line(trip, item, quantity):
        first = obstacles[0]
        result: Json = {"added": False, "reason": first.code, "message": first.text, "next_step": first.next_step}
        more = {"reasons": shapes.reasons(obstacles), "remaining": shapes.money(trip, trip.decide_cart().remaining)}
        found = {"alternatives": alternatives(trip, item.id) if first.severity == "blocking" else []}
        return Outcome(result | more | found, f"{item.title} was not added. {first.text}", first.code, [item.id])
    cart.change(f"adding {item.title}", cart.lines | {item.id: quantity})
    cart.refused, shown = None, shapes.cart(trip)
    result = {"added": True, "remaining": shown["remaining"], "cart": shown}
    return Outcome(result, f"Added {given.quantity:,} × {item.title}.", products=[item.id])


def unmet(made: Decision) -> list[Reason]:
    """What keeps a cart from being bought. A postcode that is not yet known can still be given on the page."""
    return [each for each in made.every_reason if each.severity == "blocking" or each.code == "QUOTE_REQUIRED"]


def begin_checkout(trip: Trip) -> orders.Order:
    if trip.checkout is None:
        begun = orders.Order(id=new_key(), cart_id=trip.cart_id, at=trip.wall)
        trip.round.checkouts.append(begun)
        trip.orders, trip.cart.checks_out = [begun, *trip.orders], True
    return trip.orders[0]


def _request_checkout(trip: Trip, _: Arguments) -> Outcome:
    made = trip.decide_cart()
    trip.turned_away(made, *trip.cart.lines)
    for each in unmet(made)[:1]:
        result: Json = {"requested": False, "reason": each.code, "message": each.text, "next_step": each.next_step}
        return Outcome(result | {"cart": shapes.cart(trip)}, f"The cart cannot be checked out. {each.text}", each.code)
    result = {"requested": True, "status": PENDING, "checkout_id": begin_checkout(trip).id}
    more = {"total": shapes.money(trip, made.total), "continue_url": trip.continue_url}
    return Outcome(result | more, f"Asked to check out for {trip.currency.show(made.total)}.")


def gift_obstacles(trip: Trip, item: Item, card: Card | Gift) -> list[Reason]:
    alone = trip.decide(Plan(lines={item.id: 1}, budget=card.budget)).obstacles(item.id)
    return alone or trip.decide_cart({item.id: trip.cart.lines.get(item.id, 0) + 1}).obstacles(item.id)


def _recommend_gift(trip: Trip, given: Gift) -> Outcome:
    if given.id:
        item = trip.item(given.id)
        for each in gift_obstacles(trip, item, given)[:1]:
            raise Refused(each.code, each.text, each.next_step)
    else:
        item = _pick(trip, given)
    price = trip.currency.show(item.price)
    within = f", within {trip.currency.show(given.budget)}" if given.budget is not None else ""
    why = given.reason or f"It matches “{given.recipient}”, and is in stock at {price}{within}."
    put_card(trip, Card(id=new_id("c"), kind="gift", item_id=item.id, quantity=1, reason=why, budget=given.budget))
    pick = {"id": f"#{item.id}", "sku": item.sku, "title": item.title}
    result = {"recommended": True, "status": PENDING, "pick": pick, "reason": why}
    more = {"cost": shapes.money(trip, item.price), "continue_url": trip.continue_url}
    return Outcome(result | more, f"Recommended {item.title} as a gift, at {price}.", products=[item.id])


def _pick(trip: Trip, given: Gift) -> Item:
    limits = [each for each in (given.budget, trip.decide_cart().remaining) if each is not None]
    among = trip.shelf.among(trip.profile.groups, most=min(limits, default=None))
    found: list[Item] = [
        trip.shelf.rows[row] for row in trip.shelf.index.find(given.recipient, among).rows[:_GIFTS_TRIED]
    ]
    trip.stock(found)
    for item in found:
        if not gift_obstacles(trip, item, given):
            return item
    raise Refused("NO_MATCH", "Nothing in stock matches that within the budget.", "Search, and give your pick as id.")


def refuse_hoarding(trip: Trip, wanted: Mapping[int, int]) -> holds.Held:
    """One network address may keep back half of a product's stock, and the last few units of a few products.

    Returns what else it holds.
    """
    held = holds.of_visitor(trip.tx, trip.wall, trip.shopper.visitor, trip.cart_id, wanted)
    items, after = [trip.shelf.items[key] for key in wanted], Counter(held.units)
    for item in items:
        after.update({part: each * wanted[item.id] for part, each in item.parts})

    def most_of(parts: Collection[int]) -> set[int]:
        stock = trip.round.stock_of(parts)
        return {part for part in parts if (there := stock[part].on_hand) is not None and 2 * after[part] > there}

    for item in items:
        for part, each in item.parts:
            if most_of([part]) and (after[part] > max(_FEW_UNITS, each) or len(most_of(after)) > _FEW_PRODUCTS):
                text = f"That would keep too much of the stock of {item.title} from other shoppers."
                raise Refused("HOLD_LIMIT", text, "Ask for fewer.")
    return held


def _reserve(trip: Trip, given: Wanted) -> Outcome:
    item, tx, rules = trip.item(given.id), trip.tx, trip.rules
    trip.lock_shop()
    made = trip.decide(Plan(lines={item.id: given.quantity}))
    trip.turned_away(made, item.id)
    for each in made.obstacles(item.id)[:1]:
        trip.cart.refused = (item.id, given.quantity)
        result: Json = {"reserved": False, "reason": each.code, "message": each.text, "next_step": each.next_step}
        found = {"alternatives": alternatives(trip, item.id)}
        return Outcome(result | found, f"{item.title} was not reserved. {each.text}", each.code, [item.id])
    live = {each.item_id: each for each in trip.reservations if each.live}
    # Asking again does not make it last longer.
    span = live[item.id].left if item.id in live else timedelta(minutes=rules.hold_minutes)
    _refuse_too_many(trip, item, given.quantity, sum(each.quantity for key, each in live.items() if key != item.id))
    trip.hold(item, given.quantity, span)
    trip.cart.reserves = True
    result = {"reserved": True, "id": f"#{item.id}", "title": item.title, "quantity": given.quantity}
    more = {"expires_at": (tx.now + span).isoformat(), "continue_url": trip.continue_url}
    text = f"Reserved {given.quantity:,} × {item.title} until {tx.store.show_time(tx.now + span)}."
    return Outcome(result | more, text, products=[item.id])


def _refuse_too_many(trip: Trip, item: Item, quantity: int, others: int) -> None:
    most, stock = trip.rules.hold_units, trip.stock([item])
    if others + quantity > most:
        raise Refused("HOLD_LIMIT", f"A shopper may reserve {most} at most in all.", "Reserve fewer, or check out.")
    halves = (on_hand // each // 2 for part, each in item.parts if (on_hand := stock[part].on_hand) is not None)
    if quantity > max(min(halves, default=quantity), 1):
        raise Refused("HOLD_LIMIT", f"A shopper may reserve half the stock of {item.title} at most.", "Reserve fewer.")
    held = refuse_hoarding(trip, {item.id: quantity})
    again = held.lapsed_today.get(item.parts[0][0], 0) >= LAPSES_A_DAY
    if again or sum(held.units.values()) + quantity > most * _SHOPPERS_AT_AN_ADDRESS:
        raise Refused("HOLD_LIMIT", "Too much has been reserved from this network today.", "Check out instead.")


TOOLS = (
    Tool(
        "add_to_cart",
        "Add to the shopper's cart. A refusal gives its reason and alternatives.",
        Wanted,
        _add,
        writes=True,
        flag="added",
    ),
    Tool(
        "recommend_gift",
        "Show the shopper a card with one gift, its reason and its cost. It goes in the cart only if they approve.",
        Gift,
        _recommend_gift,
        writes=True,
        flag="recommended",
    ),
    Tool(
        "reserve_item",
        "Hold stock for the shopper for a short while.",
        Wanted,
        _reserve,
        writes=True,
        flag="reserved",
    ),
    Tool(
        "request_checkout",
        "Ask the shopper to approve the cart. Nothing is ordered or paid until they do so on the page.",
        Arguments,
        _request_checkout,
        when="cart_filled",
        writes=True,
        flag="requested",
    ),
)
