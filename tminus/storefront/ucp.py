"""The Universal Commerce Protocol's carts, checkouts and orders, under the same rules as every other tool."""

import hashlib
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from tminus.db.shop import carts, orders
from tminus.domain import words
from tminus.domain.shopping.cart import MOST_LINES, Profile
from tminus.domain.shopping.listing import Item
from tminus.storefront import shapes
from tminus.storefront.browsing import Ucp
from tminus.storefront.buying import begin_checkout, try_line, unmet
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Json, Outcome, ProductId, QuantityOrNone, Short, Tool
from tminus.storefront.trip import Trip, new_key

_SPECIFICATION = f"https://ucp.dev/{shapes.UCP_VERSION}"
_CAPABILITIES = {"catalog.search": "catalog/search", "catalog.lookup": "catalog/lookup"}
_CAPABILITIES |= {"cart": "cart", "checkout": "checkout", "order": "order"}


class Named(BaseModel):
    id: ProductId


class LineItem(BaseModel):
    item: Named
    quantity: QuantityOrNone


class Context(BaseModel):
    postal_code: Short | None = None


class Lines(BaseModel):
    line_items: list[LineItem] = Field(max_length=MOST_LINES, description="Every line: those left out are taken out")
    context: Context = Field(default_factory=Context)

    def items(self, trip: Trip) -> list[Item | None]:
        return [trip.named(each.item.id) for each in self.line_items]


class NewCheckout(Lines):
    line_items: list[LineItem] = Field(default_factory=list, max_length=MOST_LINES)
    cart_id: Short | None = Field(None, description="A cart to check out, in place of line_items")


class CreateCart(Ucp):
    cart: Lines

    def about(self, trip: Trip) -> list[Item | None]:
        return self.cart.items(trip)


class OfCart(Ucp):
    id: Short | None = Field(None, description="The cart's id. Without it, this shopper's cart")

    def cart_named(self, trip: Trip) -> str | None:
        return self.id or self.cart_id


class UpdateCart(OfCart):
    cart: Lines

    def about(self, trip: Trip) -> list[Item | None]:
        return self.cart.items(trip)


class CreateCheckout(Ucp):
    checkout: NewCheckout

    def about(self, trip: Trip) -> list[Item | None]:
        return self.checkout.items(trip)

    def cart_named(self, trip: Trip) -> str | None:
        return self.checkout.cart_id or self.cart_id


class OfCheckout(Ucp):
    id: Short = Field(description="The checkout's id, which is also its order's")

    def order(self, trip: Trip) -> orders.Order:
        if found := orders.find(trip.tx, self.id):
            return found
        raise Refused("NOT_FOUND", "Nothing has that id.", "For an order made elsewhere, use get_order_status.")

    def cart_named(self, trip: Trip) -> str | None:
        found = self.order(trip)
        return found.cart_id if found.status == "pending" else None


class UpdateCheckout(OfCheckout):
    checkout: Lines


class CompleteCheckout(OfCheckout):
    checkout: dict[str, object] = Field(default_factory=dict, description="Not read: no tool pays")


def profile(shop_url: str) -> Json:
    version = {"version": shapes.UCP_VERSION}
    service = {"transport": "mcp", "endpoint": f"{shop_url}/mcp", "spec": f"{_SPECIFICATION}/specification/overview"}
    service["schema"] = f"{_SPECIFICATION}/services/shopping/mcp.openrpc.json"
    capabilities = {
        f"dev.ucp.shopping.{name}": [
            version
            | {"spec": f"{_SPECIFICATION}/specification/{page}"}
            | {"schema": f"{_SPECIFICATION}/schemas/shopping/{name.replace('.', '_')}.json"}
        ]
        for name, page in _CAPABILITIES.items()
    }
    services = {"dev.ucp.shopping": [version | service]}
    return {"ucp": {**version, "services": services, "capabilities": capabilities, "payment_handlers": {}}}


def set_lines(trip: Trip, given: Lines, keep_others: bool) -> list[Json]:
    """Less is always allowed. More is tried line by line, and a line that is refused stays as it was."""
    cart, before, refusals = trip.cart, trip.cart.lines, []
    if (postcode := given.context.postal_code) and "postcode" not in cart.shopper.saved:
        cart.shopper = cart.shopper.model_copy(update={"postcode": postcode[:12]})
    wanted: dict[int, int] = {}
    for each in given.line_items:
        # A line that is no longer sold has no product to find, and must not be lost or refused for that.
        kept = next((key for key in before if each.item.id == f"#{key}" and each.quantity <= before[key]), None)
        try:
            key = kept or trip.item(each.item.id).id
            wanted[key] = wanted.get(key, 0) + each.quantity
        except Refused as unknown:
            refusals.append(shapes.message(unknown.code, str(unknown), unknown.next_step))
    # A mistyped id may have meant a line that is there, so then none is taken out for being absent.
    wanted = (before if keep_others or refusals else {}) | wanted
    cart.refused = None
    cart.lines = {key: least for key, quantity in before.items() if (least := min(quantity, wanted.get(key, 0)))}
    for key, quantity in wanted.items():
        if quantity > cart.lines.get(key, 0):
            item = trip.item(f"#{key}")
            if obstacles := try_line(trip, item, quantity):
                refusals += [shapes.reason_message(each, refused=True) | {"item_id": f"#{key}"} for each in obstacles]
            else:
                cart.lines = cart.lines | {key: quantity}
    after, cart.lines = cart.lines, before
    cart.change("the last change to the cart", after)
    return refusals


def _told(trip: Trip, result: Json, did: str, refusals: list[Json]) -> Outcome:
    lines = trip.cart.lines
    text = f"{did}: {words.count(sum(lines.values()), 'item')}." + "".join(
        f" {each['content']}" for each in refusals[:2]
    )
    return Outcome(result, text, refusals[0]["reason"] if refusals else None, list(lines))


def _create(trip: Trip, given: Ucp, lines: Lines) -> list[Json]:
    """The first is this shopper's own cart. A later one is new, and keeps their budget and dietary rules."""
    key = str(given.meta.get("idempotency-key", ""))
    if re.fullmatch(r"[0-9a-fA-F-]{32,36}", key):
        request = hashlib.sha256(f"{key} {lines.model_dump_json()}".encode()).hexdigest()
        trip.round.lock_key(request)
        if earlier := carts.made_for(trip.tx, request):
            trip.switch_to(earlier, locked=True)
            return []
        trip.made_for = request
    if trip.cart.claimed:
        mission = trip.cart.shopper.model_dump(include={"budget", "diets"})
        trip.switch_to(new_key(), locked=False, new=True)
        trip.cart.shopper = Profile(**mission)
    refusals = set_lines(trip, lines, keep_others=True)
    trip.cart.claimed = bool(trip.cart.lines)
    trip.made_for = trip.made_for if trip.cart.claimed else None
    return refusals


def _create_cart(trip: Trip, given: CreateCart) -> Outcome:
    refusals = _create(trip, given, given.cart)
    result = shapes.ucp_error(refusals) if refusals and not trip.cart.lines else shapes.cart(trip, refusals)
    return _told(trip, result, "Started a cart", refusals)


def _update_cart(trip: Trip, given: UpdateCart) -> Outcome:
    refusals = set_lines(trip, given.cart, keep_others=False)
    return _told(trip, shapes.cart(trip, refusals), "Changed the cart", refusals)


def _cancel_cart(trip: Trip, _: OfCart) -> Outcome:
    orders.withdraw(trip.tx, trip.cart_id)
    trip.cart.change("emptying the cart", {})
    trip.cart.claimed = False
    trip.look_again("orders")
    return Outcome(shapes.cart(trip), "Emptied the cart.")


def _checkout(trip: Trip, order: orders.Order, refusals: list[Json] | None = None) -> Json:
    links = [
        {"type": "policy", "title": each.policy, "url": f"{trip.shop_url}#policies"}
        for each in trip.shelf.terms.policies
    ]
    result: Json = {"ucp": shapes.envelope("checkout") | {"payment_handlers": {}}, "id": order.id, "links": links}
    if order.status == "pending":
        cart, ready = shapes.cart(trip, refusals or ()), trip.cart.lines and not unmet(trip.decide_cart())
        result |= {name: cart[name] for name in ("line_items", "currency", "totals", "messages", "continue_url")}
        text = "The shopper approves the order at continue_url. No tool can."
        review = shapes.message("PENDING_HUMAN_APPROVAL", text, severity="requires_buyer_review")
        result["messages"] += [review] if ready else []
        return result | {"status": "requires_escalation" if ready else "incomplete"}
    result |= _bought(trip, order)
    if order.status == "sent_to_checkout":
        text = "The shopper has approved it, and pays at the shop's own checkout."
        paying = [shapes.message("PAYMENT_REQUIRED", text, severity="requires_buyer_input")]
        return result | {"status": "requires_escalation", "continue_url": order.link, "messages": paying}
    if order.number is None:
        return result | {"status": "canceled"}
    placed = {"id": order.id, "label": order.label, "permalink_url": f"{trip.shop_url}/orders/{order.id}"}
    return result | {"status": "completed", "order": placed}


def _bought(trip: Trip, order: orders.Order) -> Json:
    lines = order.bought.lines if order.bought else []
    subtotal = sum((each.total for each in lines), Decimal(0))
    return {
        "line_items": [
            shapes.line_item(trip, one.product_id, one.title, one.quantity, one.unit_price) for one in lines
        ],
        "currency": trip.currency.code,
        "totals": shapes.totals(trip, subtotal, order.bought.fee if order.bought else Decimal(0)),
    }


def _create_checkout(trip: Trip, given: CreateCheckout) -> Outcome:
    of_a_cart = given.cart_named(trip) or not given.checkout.line_items
    refusals = [] if of_a_cart else _create(trip, given, given.checkout)
    if not trip.cart.lines:
        refusals = refusals or [shapes.message("CART_EMPTY", "There is nothing to check out.", "Give line_items.")]
        return _told(trip, shapes.ucp_error(refusals), "Could not check out", refusals)
    return _told(trip, _checkout(trip, begin_checkout(trip), refusals), "Asked to check out", refusals)


def _pending(trip: Trip, given: OfCheckout) -> orders.Order:
    order = given.order(trip)
    if order.status != "pending":
        raise Refused("CHECKOUT_CLOSED", "That checkout is over, and cannot be changed.", "Use create_checkout.")
    return order


def _update_checkout(trip: Trip, given: UpdateCheckout) -> Outcome:
    order = _pending(trip, given)
    refusals = set_lines(trip, given.checkout, keep_others=False)
    return _told(trip, _checkout(trip, order, refusals), "Changed the checkout", refusals)


def _get_checkout(trip: Trip, given: OfCheckout) -> Outcome:
    return Outcome(_checkout(trip, given.order(trip)), "Looked at the checkout.")


def _cancel_checkout(trip: Trip, given: OfCheckout) -> Outcome:
    if given.order(trip).status != "withdrawn":
        orders.withdraw(trip.tx, _pending(trip, given).cart_id)
        trip.look_again("orders")
    return Outcome(_checkout(trip, given.order(trip)), "Withdrew the checkout.")


def _get_order(trip: Trip, given: OfCheckout) -> Outcome:
    order = given.order(trip)
    if order.number is None:
        raise Refused("NOT_FOUND", "No order was placed here for that checkout.", "Use get_checkout.")
    result, gone, cancelled = _bought(trip, order), order.status == "handed_over", order.status == "cancelled"
    for each in result["line_items"]:
        units = each["quantity"]
        each["quantity"] = {"original": units, "total": 0 if cancelled else units, "fulfilled": units if gone else 0}
        each["status"] = "removed" if cancelled else "fulfilled" if gone else "processing"
    result |= {"ucp": shapes.envelope("order"), "id": order.id, "label": order.label, "checkout_id": order.id}
    result |= {"permalink_url": f"{trip.shop_url}/orders/{order.id}", "fulfillment": {}}
    return Outcome(result, f"Looked at order {order.label}.")


def _remote(name: str, description: str, arguments: type[Ucp], run: Callable[[Trip, Any], Outcome]) -> Tool:
    return Tool(name, description, arguments, run, writes=not name.startswith("get"), ucp="resource", remote_only=True)


TOOLS = (
    Tool(
        "get_cart",
        "The cart with each line explained, the budget left, the plan, and what the shopper or the merchant has "
        "answered. Call it after the shopper has been to the page.",
        OfCart,
        lambda trip, _: Outcome(shapes.cart(trip), "Looked at the cart."),
        ucp="resource",
    ),
    Tool(
        "update_cart",
        "Set all of the cart's lines. A line that is refused stays as it was, and messages say why.",
        UpdateCart,
        _update_cart,
        when="cart_filled",
        writes=True,
        ucp="resource",
    ),
    _remote("create_cart", "Start a cart. continue_url opens it on the shopper's page.", CreateCart, _create_cart),
    _remote("cancel_cart", "Empty a cart.", OfCart, _cancel_cart),
    _remote("create_checkout", "Start a checkout for the shopper to approve.", CreateCheckout, _create_checkout),
    _remote("get_checkout", "A checkout, with its order once it is approved.", OfCheckout, _get_checkout),
    _remote("update_checkout", "Set all of a checkout's lines.", UpdateCheckout, _update_checkout),
    _remote("complete_checkout", "Get continue_url, where the shopper approves.", CompleteCheckout, _get_checkout),
    _remote("cancel_checkout", "Withdraw a checkout that is not yet approved.", OfCheckout, _cancel_checkout),
    _remote("get_order", "An order that was placed through a checkout here.", OfCheckout, _get_order),
)
