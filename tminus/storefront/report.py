"""For the merchant: what agents did, and what they cannot yet tell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from tminus.db import catalogue
from tminus.db.database import Tx
from tminus.db.shop import events, holds
from tminus.domain import words
from tminus.domain.refusal import did_you_mean
from tminus.domain.shopping.engine import stale_for
from tminus.domain.shopping.listing import NOBODY, Item
from tminus.domain.shopping.text import stems
from tminus.storefront.catalogue import TOOLS
from tminus.storefront.shelf import Shelf, shelf_of

_CART_TOOLS = """tool IN ('add_to_cart', 'update_cart', 'create_cart', 'create_checkout', 'update_checkout',
    'request_checkout', 'evaluate_shopping_plan', 'prepare_validated_cart', 'reserve_item')"""
_USUAL_POLICIES = {"returns": "return refund", "delivery": "delivery shipping collection", "privacy": "privacy data"}


@dataclass(frozen=True)
class Count:
    name: str
    calls: int
    shoppers: int


@dataclass(frozen=True)
class Wanted:
    sku: str
    title: str
    units: int


@dataclass(frozen=True)
class Gap:
    subject: str
    text: str
    count: int = 0
    skus: tuple[str, ...] = ()
    """The first few of the products that it is about."""


@dataclass(frozen=True)
class Report:
    days: int
    traffic: list[Count]
    tools: list[Count]
    searches_without_a_match: list[Count]
    failed_carts: list[Count]
    refused_demand: list[Wanted]
    products: int
    readiness: list[Gap]


def report(tx: Tx, wall: datetime) -> Report:
    def counts(by: str, where: str = "true") -> list[Count]:
        return [Count(*row) for row in events.counts(tx, wall - events.KEPT, by, where)]

    shelf, refused = shelf_of(tx), dict(list(events.refused_demand(tx).items())[:20])
    products = catalogue.by_id(tx, refused)
    return Report(
        events.KEPT.days,
        counts("via"),
        counts("tool", "via <> 'manual'"),
        counts("lower(query)", "reason = 'NO_MATCH' AND query IS NOT NULL"),
        counts("reason", f"reason IS NOT NULL AND {_CART_TOOLS}"),
        [Wanted(products[key].sku, products[key].title, units) for key, units in refused.items()],
        sum(NOBODY not in item.listing.visible_to for item in shelf.rows),
        [*_product_gaps(tx, shelf, wall), *_shop_gaps(shelf)],
    )


def _product_gaps(tx: Tx, shelf: Shelf, wall: datetime) -> Iterator[Gap]:
    rules, today = shelf.terms.rules, tx.today
    items = [item for item in shelf.rows if NOBODY not in item.listing.visible_to]
    stock = holds.stock(tx, wall, {part for item in items for part, _ in item.parts}, {})
    groups, methods = {NOBODY, *rules.groups}, {each.delivery_method.casefold() for each in shelf.deliveries}
    checks: list[tuple[str, str, Callable[[Item], object]]] = [
        (
            "Stock age",
            "The count is too old to sell from, for {}. Count again, or raise stock_trusted_days.",
            lambda item: stale_for(item, stock, rules, today),
        ),
        (
            "Stock",
            "There is no count for {}, so any number can be ordered.",
            lambda item: all(stock[part].on_hand is None for part, _ in item.parts),
        ),
        (
            "Allergens",
            "Unknown for {}, which a shopper with a dietary rule is refused. If there are none, say so.",
            lambda item: shelf.sells_food and item.listing.allergens is None,
        ),
        (
            "Descriptions",
            "There is none for {}, so search has only name and tags.",
            lambda item: not item.listing.description,
        ),
        (
            "Groups",
            "A group that has no access code, and so nobody in it, is named by {}.",
            lambda item: not groups.issuperset((*item.listing.visible_to, *item.listing.sold_to)),
        ),
        (
            "Delivery methods",
            "A method that the shop does not have is named by {}.",
            lambda item: methods and not methods.issuperset(item.listing.delivery_methods),
        ),
        (
            "Substitutes",
            "One that is not for sale is named by {}.",
            lambda item: not all(shelf.named(sku, groups) for sku in item.listing.substitutes),
        ),
        (
            "Quantity breaks",
            "Your own checkout charges its own prices, so set the same breaks there for {}.",
            lambda item: shelf.has_checkout and item.listing.quantity_breaks,
        ),
    ]
    if hidden := [item.sku or f"#{item.id}" for item in shelf.rows if NOBODY in item.listing.visible_to]:
        text = f"You or your platform hide {words.count(len(hidden), 'product')}. visible_to=everyone shows one."
        yield Gap("Hidden", text, len(hidden), tuple(hidden[:5]))
    for subject, text, applies in checks:
        if found := [item.sku or f"#{item.id}" for item in items if applies(item)]:
            yield Gap(subject, text.format(words.count(len(found), "product")), len(found), tuple(found[:5]))


def _shop_gaps(shelf: Shelf) -> Iterator[Gap]:
    terms = shelf.terms
    if not shelf.rows:
        yield Gap("Products", "Nothing is for sale. A product must be active, and have a price.")
    stated = {stem for each in terms.policies for stem in stems(each.policy)}
    if lacking := [name for name, called in _USUAL_POLICIES.items() if stated.isdisjoint(stems(called))]:
        yield Gap("Policies", f"There is no policy on {words.some(lacking)}, so agents cannot answer for it.")
    if not terms.deliveries:
        so = "agents cannot say when an order arrives" if shelf.has_checkout else "every order is for collection"
        yield Gap("Delivery", f"There is no delivery method, so {so}.")
    for name in (name for name in terms.rules.tools_off if name not in TOOLS):
        yield Gap("Tools", f'tools_off names "{name}", which is no tool.{did_you_mean(name, TOOLS)}')
