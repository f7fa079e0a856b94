"""Tools for the catalogue."""

import re
from typing import Annotated, Literal

from pydantic import Field

from tminus.assistant.arguments import Number, Search, Skip, Sku, Text
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, ask_for, proposes, reads
from tminus.db import catalogue, orders, reports, terms
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.catalogue import set_aside
from tminus.domain.prices import Floors
from tminus.domain.proposal import Draft
from tminus.domain.refusal import NotFound
from tminus.tools.terms import EditTerms, read_edit, to_review


def _by_words(search: str) -> list[str]:
    """In any order, each at the start of a word. "Mugs" finds "mug", and "boxes" "box"."""
    stems = (re.sub(r"(?<=[a-z]{3})(ies|(?<=[hsx])es|s|y)$", "", word) for word in search.lower().split())
    return [f"(^|[^[:alnum:]]){re.escape(stem)}" for stem in stems]


def matching(tx: Tx, search: str) -> list[int]:
    """Never none: an empty answer would read as "nothing sold" or "nothing runs out"."""
    found = catalogue.ids_with_sku(tx, search) or terms.product_ids(tx, terms.Search(patterns=_by_words(search)))
    if not found:
        raise NotFound(f'No product matches "{search}". Try one shorter word, or a tag from list_tags.')
    return found


@reads("item variant catalogue find look up name sell carry have inventory missing without")
def search_products(
    tx: Tx,
    search: Search = "",
    supplier: Text = "",
    lacking: Literal["supplier", "cost", "on_hand"] | None = None,
    skip: Skip = 0,
) -> Found:
    """Finds products, with their SKU, price, cost, stock count and supplier. Use it to get a SKU.

    Not for what will run out: use list_stockouts.
    """
    wanted = terms.Search(
        "", supplier and catalogue.supplier_named(tx, supplier).name, lacking or "", _by_words(search)
    )
    total, found = len(terms.product_ids(tx, wanted)), terms.products(tx, wanted, skip, MOST_ROWS + 1)
    return Found(
        f"{words.count(total, 'product')} found.",
        [pick(each, "sku title status price cost on_hand supplier") for each in found],
        notes=["Try one shorter word, or a tag from list_tags."] * (not total),
    )


@reads("item details margin profit markup pack size minimum lowest floor how many left")
def get_product(tx: Tx, sku: Sku) -> Found:
    """One product in full: prices, cost, margin, lowest allowed sale price, stock, units on order and buying terms.
    Use it when you know the SKU.

    Not for several products or a name: use search_products.
    """
    product = catalogue.named(tx, sku)
    price, cost = product.price, product.cost
    facts = pick(product, "sku status price live_price compare_at cost on_hand counted_on pack_size min_order_qty tags")
    facts |= {
        "margin_percent": float(100 - 100 * cost / tx.store.without_tax(price)) if price and cost else None,
        "lowest_sale_price": price and min(Floors(tx.store).of(price, cost).price, price),
        "on_order": sum(each.quantity for each in orders.arrivals(tx) if each.product_id == product.id),
        "supplier": product.supplier_id and catalogue.supplier(tx, product.supplier_id).name,
    }
    aside = set_aside(product, tx.store.settings)
    return Found(product.title, facts=facts, notes=[f"Never ordered or discounted. {aside}"] if aside else ())


@reads("category collection range group label type department")
def list_tags(tx: Tx, skip: Skip = 0) -> Found:
    """The catalogue's tags, each with its number of products and stock. Use it to choose the tag of an event.

    Not for the products under a tag: use search_products.
    """
    found = reports.tags(tx)
    return Found(f"{words.count(len(found), 'tag')}.", found[skip:])


@proposes("item update edit set correct assign switch wholesale case moq retire stop")
def propose_product_terms(
    tx: Tx,
    skus: Annotated[tuple[Text, ...], Field(min_length=1, max_length=10)],
    supplier: Text | None = None,
    cost: Number | None = None,
    pack_size: int | None = None,
    min_order_qty: int | None = None,
    status: Literal["active", "discontinued"] | None = None,
) -> Start:
    """Proposes new buying terms for products. Use it to change their cost, supplier, pack size or minimum order
    quantity, or to discontinue them.

    Not for selling prices: use propose_event for a sale. Regular prices change by import or on the platform.
    """
    given = {"cost": cost, "pack_size": pack_size, "min_order_qty": min_order_qty, "status": status}
    typed = {name: str(value) for name, value in (given | {"supplier": supplier}).items() if value is not None}
    edit = read_edit("products", [catalogue.named(tx, sku).id for sku in skus], typed)
    return ask_for(tx, EditTerms(), Draft(to_review(tx, edit)))
