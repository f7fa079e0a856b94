"""Products, decisions and carts as tools return them.

UCP's own fields count money in minor units. All others give it as text in whole units, such as "15.99".
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from decimal import Decimal

from tminus.db.shop.quotes import Request
from tminus.domain.shopping import engine
from tminus.domain.shopping.engine import Decision, Line
from tminus.domain.shopping.listing import Item
from tminus.domain.shopping.reasons import Reason
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Json
from tminus.storefront.trip import Trip

UCP_VERSION = "2026-04-08"
_UCP_CODES = {"NOT_ELIGIBLE": "eligibility_invalid", "UNDELIVERABLE": "address_undeliverable"}
_MESSAGE_TYPES = {"blocking": "error", "conditional": "warning", "informative": "info"}


def envelope(capability: str, status: str = "success") -> Json:
    capabilities = {f"dev.ucp.shopping.{capability}": [{"version": UCP_VERSION}]}
    return {"version": UCP_VERSION, "status": status, "capabilities": capabilities}


def minor(trip: Trip, amount: Decimal) -> int:
    return int(trip.currency.round(amount) / trip.currency.unit)


def money(trip: Trip, amount: Decimal | None) -> str | None:
    return None if amount is None else str(trip.currency.round(amount))


def reasons(found: Iterable[Reason]) -> list[Json]:
    return [asdict(each) for each in found]


def message(code: str, text: str, next_step: str = "", kind: str = "error", severity: str = "recoverable") -> Json:
    said = {"type": kind, "code": _UCP_CODES.get(code, code.lower()), "reason": code, "content": text}
    return said | ({"next_step": next_step} if next_step else {}) | ({"severity": severity} if kind == "error" else {})


def reason_message(each: Reason, refused: bool = False) -> Json:
    return message(each.code, each.text, each.next_step, "error" if refused else _MESSAGE_TYPES[each.severity])


def refusal_message(refused: Refused) -> Json:
    severity = "unrecoverable" if refused.code == "NOT_FOUND" else "recoverable"
    return message(refused.code, str(refused), refused.next_step, severity=severity)


def ucp_error(messages: list[Json]) -> Json:
    return {"ucp": {"version": UCP_VERSION, "status": "error"}, "messages": messages}


def availability(trip: Trip, item: Item) -> Json:
    """The count is told only when it is low."""
    stock = trip.stock([item])
    free = engine.free_units(item, stock)
    if free == 0:
        return {"available": False, "status": "out_of_stock"}
    if engine.stale_for(item, stock, trip.rules, trip.today):
        return {"available": False, "status": "stock_stale"}
    low = free is not None and free <= trip.rules.low_stock
    return {"available": True, "status": "in_stock"} | ({"left": free} if low else {})


def products(trip: Trip, items: Sequence[Item], whole: bool = False) -> list[Json]:
    trip.stock(items)
    return [_product(trip, item, whole) for item in items]


def _product(trip: Trip, item: Item, whole: bool) -> Json:
    listing, code = item.listing, trip.currency.code
    price = {"amount": minor(trip, item.price), "currency": code}
    variant = {"id": f"#{item.id}", "sku": item.sku, "title": item.title, "description": {"plain": ""}, "price": price}
    variant["availability"] = availability(trip, item)
    facts: Json = {"price": trip.currency.show(item.price)}
    product = {
        "id": f"#{item.id}",
        "title": item.title,
        "description": {"plain": listing.description if whole else listing.description[:200]},
        "price_range": {"min": price, "max": price},
        "variants": [variant],
        "metadata": facts,
    }
    if item.was:
        variant["list_price"] = was = {"amount": minor(trip, item.was), "currency": code}
        product["list_price_range"] = {"min": was, "max": was}
    if listing.category:
        product["categories"] = [{"value": listing.category}]
    if listing.picture_url:
        product["media"] = [{"type": "image", "url": listing.picture_url}]
    if against := engine.eligibility(item, trip.profile):
        facts["reasons"] = reasons(against)
    if whole:
        facts |= {
            "allergens": "unknown" if listing.allergens is None else sorted(listing.allergens),
            "ingredients": listing.ingredients or "unknown",
            "suitable_for": list(listing.suitable_for),
            "ready_in_days": listing.ready_in_days,
            "quote_from": listing.quote_from,
            "quantity_breaks": [
                {"from": each.quantity, "unit_price": money(trip, item.unit_price(each.quantity, trip.currency))}
                for each in listing.quantity_breaks
            ],
        }
    return product


def line(trip: Trip, each: Line, priced: bool = True) -> Json:
    return {
        "id": f"#{each.id}",
        "sku": each.item.sku if each.item else None,
        "title": each.title,
        "quantity": each.quantity,
        "unit_price": money(trip, each.unit_price if priced else None),
        "total": money(trip, each.total if priced else None),
        "reasons": reasons(each.reasons),
    }


def fulfilment(trip: Trip, made: Decision) -> Json | None:
    if (how := made.fulfilment) is None:
        return None
    return {"method": how.method, "on": str(how.on), "hours": how.hours, "fee": money(trip, how.fee)}


def decision(trip: Trip, made: Decision) -> Json:
    """What needs a quote has no price and no day until the merchant gives them."""
    priced = all(each.code != "QUOTE_REQUIRED" for each in made.every_reason)
    return {
        "decision_id": made.id,
        "verdict": made.verdict,
        "reason_codes": list(dict.fromkeys(each.code for each in made.every_reason)),
        "lines": [line(trip, each, priced) for each in made.lines],
        "reasons": reasons(made.reasons),
        "fulfilment": fulfilment(trip, made),
        "currency": trip.currency.code,
        "total": money(trip, made.total if priced else None),
        "budget": money(trip, made.budget),
        "remaining": money(trip, made.remaining if priced else None),
    }


def totals(trip: Trip, subtotal: Decimal, fee: Decimal = Decimal(0)) -> list[Json]:
    amounts = {"subtotal": subtotal, **({"fulfillment": fee} if fee else {}), "total": subtotal + fee}
    return [{"type": name, "amount": minor(trip, amount)} for name, amount in amounts.items()]


def line_item(trip: Trip, key: int, title: str, quantity: int, unit_price: Decimal) -> Json:
    item = {"id": f"#{key}", "title": title, "price": minor(trip, unit_price)}
    return {"id": f"line-{key}", "item": item, "quantity": quantity, "totals": totals(trip, unit_price * quantity)}


def quote(trip: Trip, request: Request) -> Json:
    plan, answer = request.plan, request.answer
    asked = [(key, trip.visible(key), quantity) for key, quantity in plan.lines.items()]
    return {
        "number": request.number,
        "status": request.status,
        "items": [{"id": f"#{key}", "title": item and item.title, "quantity": units} for key, item, units in asked],
        "customisation": plan.customisation,
        "within_days": plan.within_days,
        "budget": money(trip, plan.budget),
        "price": money(trip, answer.total if answer else None),
        "delivery_promise": answer and {"days_after_acceptance": answer.days},
        "quoted_items": answer
        and [
            {"id": f"#{each.product_id}", "quantity": each.quantity, "unit_price": money(trip, each.unit_price)}
            for each in answer.lines
        ],
    }


def cart(trip: Trip, refusals: Sequence[Json] = ()) -> Json:
    made, plan = trip.decide_cart(), trip.cart.plan
    line_items = [
        line_item(trip, each.id, each.title, each.quantity, each.unit_price) | {"explanation": _explain(trip, each)}
        for each in made.lines
    ]
    messages = [
        reason_message(each) | {"path": f"$.line_items[{place}]"}
        for place, one in enumerate(made.lines)
        for each in one.reasons
    ]
    waiting = [{"kind": card.kind, "id": f"#{card.item_id}", "quantity": card.quantity} for card in trip.cart.cards]
    under_way = {
        "plan": plan and decision(trip, trip.decide_plan(plan)),
        "awaiting_shopper": waiting + ([{"kind": "checkout", "id": trip.checkout.id}] if trip.checkout else []),
        "quotes": [quote(trip, each) for each in trip.quotes],
        "reservations": [
            {"id": f"#{each.item_id}", "quantity": each.quantity, "until": each.until.isoformat()}
            | {"status": "held" if each.live else "RESERVATION_EXPIRED"}
            for each in trip.reservations
        ],
        "orders": [{"id": each.id, "status": each.status} for each in trip.orders if each.status != "pending"],
    }
    return {
        "ucp": envelope("cart"),
        "id": trip.cart_id,
        "line_items": line_items,
        "currency": trip.currency.code,
        "totals": totals(trip, made.subtotal, made.total - made.subtotal),
        "messages": [*refusals, *messages, *map(reason_message, made.reasons)],
        "continue_url": trip.continue_url,
        "total": money(trip, made.total),
        "budget": money(trip, made.budget),
        "remaining": money(trip, made.remaining),
        "fulfilment": fulfilment(trip, made),
    } | {name: value for name, value in under_way.items() if value}


def _explain(trip: Trip, each: Line) -> str:
    show, item = trip.currency.show, each.item
    if item is None:
        return "It is no longer sold."
    why = f", down from {show(item.was)}" if item.was else ""
    why = (
        f", a quantity price down from {show(item.price)}" if each.unit_price < trip.currency.round(item.price) else why
    )
    return " ".join([f"{each.quantity:,} at {show(each.unit_price)}{why}.", *(one.text for one in each.reasons)])
