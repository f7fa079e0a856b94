"""The tools that only look: the catalogue, the policies, and what the shopper has said."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tminus.actions.order_status import OrderStatus, order_status
from tminus.db.shop import events
from tminus.domain import words
from tminus.domain.shopping.cart import MOST_LINES, Plan
from tminus.domain.shopping.diet import ruled_out
from tminus.domain.shopping.listing import Item
from tminus.domain.shopping.search import Found
from tminus.storefront import shapes
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Arguments, Json, Outcome, ProductId, Quantity, Sentence, Short, Tool
from tminus.storefront.trip import Trip

MOST_RESULTS = 50
GUESSES_AN_HOUR = 10
Minor = Annotated[int, Field(ge=0, lt=10**15)]


class Ucp(Arguments):
    # UCP lets a request carry more than a shop reads.
    model_config = ConfigDict(extra="ignore")

    meta: dict[str, object] = Field(default_factory=dict, description="UCP's request metadata. Optional here")


class PriceFilter(BaseModel):
    min: Minor | None = None
    max: Minor | None = None


class Filters(BaseModel):
    categories: list[Short] = Field(default_factory=list, max_length=20)
    price: PriceFilter = Field(default_factory=PriceFilter, description="In minor units: 1599 is 15.99")


class Pagination(BaseModel):
    cursor: str = Field(default="0", pattern=r"^[0-9]{1,7}$")
    limit: int = Field(default=10, ge=1)


class SearchRequest(BaseModel):
    query: Sentence = Field("", description="Empty lists everything")
    filters: Filters = Field(default_factory=Filters)
    pagination: Pagination = Field(default_factory=Pagination)


class Search(Ucp):
    catalog: SearchRequest

    def about(self, trip: Trip) -> list[Item]:
        return _page(trip, self.catalog)[1]


class LookupRequest(BaseModel):
    ids: list[ProductId] = Field(min_length=1, max_length=MOST_RESULTS)
    filters: Filters = Field(default_factory=Filters)


class Lookup(Ucp):
    catalog: LookupRequest


class ProductRequest(BaseModel):
    id: ProductId


class GetProduct(Ucp):
    catalog: ProductRequest

    def about(self, trip: Trip) -> list[Item | None]:
        return [trip.named(self.catalog.id)]


class Wanted(Arguments):
    id: ProductId
    quantity: Quantity = 1

    def about(self, trip: Trip) -> list[Item | None]:
        return [trip.named(self.id)]


class Question(Arguments):
    query: Sentence = ""


class OrderQuestion(Arguments):
    number: Short = Field(description="The order's number")
    email: Sentence = Field(description="The address that it was ordered with")


def _amount(trip: Trip, minor: int | None) -> Decimal | None:
    return None if minor is None else minor * trip.currency.unit


def _passing(trip: Trip, filters: Filters) -> np.ndarray:
    least, most = _amount(trip, filters.price.min), _amount(trip, filters.price.max)
    return trip.shelf.among(trip.profile.groups, filters.categories, least, most)


def _page(trip: Trip, request: SearchRequest) -> tuple[Found, list[Item]]:
    if trip.found is None:
        trip.found = trip.shelf.index.find(request.query, _passing(trip, request.filters))
    rows = trip.found.rows[int(request.pagination.cursor) :][: min(request.pagination.limit, MOST_RESULTS)]
    return trip.found, [trip.shelf.rows[row] for row in rows.tolist()]


def search(trip: Trip, request: SearchRequest) -> Outcome:
    query, (found, items) = request.query, _page(trip, request)
    end, total = int(request.pagination.cursor) + len(items), len(found.rows)
    pages: Json = {"has_next_page": end < total, "total_count": total} | ({"cursor": str(end)} if end < total else {})
    result: Json = {"ucp": shapes.envelope("catalog.search"), "products": shapes.products(trip, items)}
    result["pagination"] = pages
    if total and not found.whole:
        result["messages"] = [
            shapes.message("NEAREST", "Nothing has all of those words. These have most.", kind="info")
        ]
    what = f"Searched for “{query}”" if query else "Listed products"
    text = f"{what}: {total:,} found." if found.whole or not total else f"{what}: no exact match, {total:,} near."
    reason = "NO_MATCH" if query and not found.whole else None
    return Outcome(result, text, reason, [item.id for item in items], query or None)


def _lookup(trip: Trip, given: Lookup) -> Outcome:
    inputs: dict[int, list[Json]] = {}
    items: list[Item] = []
    missing, passing = [], _passing(trip, given.catalog.filters)
    for name in dict.fromkeys(given.catalog.ids):
        item = trip.named(name)
        if item is None:
            missing.append(shapes.message("NOT_FOUND", f'No product has the id or SKU "{name}".', kind="info"))
        elif passing[trip.shelf.row_of(item)]:
            items += [] if item.id in inputs else [item]
            inputs.setdefault(item.id, []).append({"id": name, "match": "exact"})
    products = shapes.products(trip, items, whole=True)
    for item, product in zip(items, products, strict=True):
        product["variants"][0]["inputs"] = inputs[item.id]
    result = {"ucp": shapes.envelope("catalog.lookup"), "products": products, "messages": missing}
    return Outcome(result, f"Looked up {words.count(len(items), 'product')}.", products=list(inputs))


def _get_product(trip: Trip, given: GetProduct) -> Outcome:
    item = trip.item(given.catalog.id)
    result = {"ucp": shapes.envelope("catalog.lookup"), "product": shapes.products(trip, [item], whole=True)[0]}
    return Outcome(result, f"Looked at {item.title}.", products=[item.id])


def _check_stock(trip: Trip, given: Wanted) -> Outcome:
    item = trip.item(given.id)
    made = trip.decide(Plan(lines={item.id: given.quantity}))
    lacking = [each for each in made.lines[0].reasons if each.code in ("OUT_OF_STOCK", "STOCK_STALE")]
    result = {**shapes.line(trip, made.lines[0]), **shapes.availability(trip, item), "available": not lacking}
    result["fulfilment"] = shapes.fulfilment(trip, made)
    if given.quantity > trip.rules.most_units:
        return Outcome(result | {"available": None}, f"Checked the stock: that many of {item.title} need a quote.")
    text = lacking[0].text if lacking else f"{item.title} is in stock."
    return Outcome(result, f"Checked the stock: {text}", lacking[0].code if lacking else None, [item.id])


def _search_policies(trip: Trip, given: Question) -> Outcome:
    policies = trip.shelf.terms.policies
    rows = trip.shelf.policy_index.find(given.query, np.ones(len(policies), np.bool_)).rows
    result: Json = {"policies": [policies[row].model_dump() for row in rows[:5]]}
    result["subjects"] = [each.policy for each in policies]
    if not len(rows):
        result["message"] = "The shop has stated no policy on that. Do not guess one."
    text = f"Asked about “{given.query}”" if given.query else "Read the policies"
    return Outcome(result, f"{text}: {len(rows)} found.", None if len(rows) else "NO_MATCH", query=given.query or None)


def _get_notes(trip: Trip, _: Arguments) -> Outcome:
    shopper = trip.profile
    result = {"notes": shopper.notes, "ruled_out": list(ruled_out(shopper.notes)), "diets": list(shopper.diets)}
    return Outcome(result | {"budget": shapes.money(trip, shopper.budget)}, "Read your notes and your mission.")


def _get_account(trip: Trip, _: Arguments) -> Outcome:
    shopper = trip.profile
    flags = {"name": "has_name", "email": "has_email", "phone": "has_phone", "address": "has_shipping"}
    result: Json = {flag: name in shopper.saved for name, flag in flags.items()}
    result |= {"has_postcode": bool(shopper.postcode), "has_age": bool(shopper.age), "has_access": bool(shopper.groups)}
    return Outcome(result, "Checked which details you have saved, without seeing them.")


def refuse_many_guesses(trip: Trip, tool: str) -> None:
    visitor = trip.shopper.visitor
    trip.round.lock_key(visitor)
    if events.tries(trip.tx, visitor, tool, trip.wall - timedelta(hours=1), "NOT_FOUND") >= GUESSES_AN_HOUR:
        raise Refused("RATE_LIMITED", "That was too many wrong tries.", "Try again in an hour.")


def _look_up_order(trip: Trip, given: OrderQuestion) -> Callable[[], OrderStatus]:
    refuse_many_guesses(trip, "get_order_status")
    return partial(order_status, trip.app, trip.tx.store.id, given.number, given.email)


def _order_status(trip: Trip, _: OrderQuestion) -> Outcome:
    # Again, since other guesses may have been made in the meantime.
    refuse_many_guesses(trip, "get_order_status")
    status: OrderStatus = trip.fetched
    if status.order is None:
        raise Refused("NOT_FOUND" if status.outcome == "not_found" else "INVALID_ARGUMENTS", status.text)
    return Outcome({"found": True, "state": status.order.state, "message": status.text}, "Looked up an order.")


def capabilities(trip: Trip) -> Json:
    rules, shelf = trip.rules, trip.shelf
    return {
        "shop": trip.tx.store.name,
        "about": rules.tagline,
        "currency": trip.currency.code,
        "today": str(trip.today),
        "categories": shelf.aisles(trip.profile.groups),
        "policies": [each.policy for each in shelf.terms.policies],
        "delivery_methods": [
            {"method": each.delivery_method, "areas": list(each.areas), "days": each.days, "hours": each.hours}
            | {"fee": shapes.money(trip, each.fee)}
            for each in shelf.deliveries
        ],
        "payment": "at the shop's own checkout" if shelf.has_checkout else "on collection or delivery",
        "limits": {"cart_lines": MOST_LINES, "units_without_a_quote": rules.most_units}
        | {"units_reserved": rules.hold_units, "reservation_minutes": rules.hold_minutes},
        "cart_id": trip.cart_id,
        "continue_url": trip.continue_url,
    }


TOOLS = (
    Tool(
        "search_catalog",
        "Search the products, with live prices and stock. Plurals, word order and small typos do not matter.",
        Search,
        lambda trip, given: search(trip, given.catalog),
        ucp="catalog",
    ),
    Tool("lookup_catalog", "Several products, by id or SKU.", Lookup, _lookup, ucp="catalog", remote_only=True),
    Tool(
        "get_product",
        "One product in full: allergens, ingredients, quantity prices. Unknown allergens are not safe.",
        GetProduct,
        _get_product,
        ucp="resource",
    ),
    Tool("check_stock", "Whether that many can be had now, and by when.", Wanted, _check_stock),
    Tool("search_policies", "The shop's own words on returns, delivery and the like.", Question, _search_policies),
    Tool("get_shopper_notes", "The shopper's notes, budget and dietary rules. Read them first.", Arguments, _get_notes),
    Tool("get_account", "Which details the shopper has saved. Never the details themselves.", Arguments, _get_account),
    Tool(
        "get_order_status",
        "Where an order is, by its number and address.",
        OrderQuestion,
        _order_status,
        alone=True,
        flag="found",
        fetch=_look_up_order,
    ),
)
