"""What the fields of a WooCommerce product or variation mean."""

import html
import math

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Variant
from tminus.connectors.platforms.values import amount, plain, variant_title
from tminus.domain.reconcile import Label
from tminus.domain.shopping.listing import Shown


def variant_id(product: int, variation: int | None) -> str:
    """A product is "12", and its variation "12/34"."""
    return f"{product}/{variation}" if variation else str(product)


def has_variations(product: Json) -> bool:
    return product["type"].startswith("variable") or bool(product.get("variations"))


def label_of(record: Json) -> Label:
    regular, sale = amount(record["regular_price"]), amount(record["sale_price"])
    return Label(sale, regular) if record["on_sale"] and sale is not None else Label(regular)


def changed_prices(new: Label, record: Json) -> dict[str, str]:
    """Only the fields that change, so that the other keeps its exact text."""
    regular, sale = (new.price, None) if new.compare_at is None else (new.compare_at, new.price)
    wanted = {"regular_price": regular, "sale_price": sale}
    return {name: plain(value) or "" for name, value in wanted.items() if amount(record[name]) != value}


def spoils_schedule(new: Label, record: Json) -> bool:
    """A product has one sale price. One that is running may be lowered or ended, and keeps its dates."""
    if not (record["date_on_sale_from_gmt"] or record["date_on_sale_to_gmt"]):
        return False
    return not record["on_sale"] or (new.compare_at is None and new.price != amount(record["regular_price"]))


def on_hand_of(record: Json) -> int | None:
    """A variation that draws on its product's stock says "parent", and has no count of its own."""
    counted = amount(record["stock_quantity"]) if record["manage_stock"] is True else None
    return None if counted is None else math.floor(counted)


def variant_of(product: Json, record: Json) -> Variant:
    is_variation = record is not product
    options = " / ".join(each["option"] for each in record["attributes"]) if is_variation else None
    groups = [html.unescape(each["name"]) for each in product["tags"] + product["categories"]]
    brands = [html.unescape(each["name"]) for each in product.get("brands", [])]
    statuses = {product["status"], record["status"]}
    return Variant(
        id=variant_id(product["id"], record["id"] if is_variation else None),
        # A variation without a SKU shows its product's.
        sku="" if is_variation and record["sku"] == product["sku"] else record["sku"],
        title=html.unescape(variant_title(product["name"], options)),
        label=label_of(record),
        # WooCommerce gives 0 where no cost was entered.
        cost=amount(record.get("cost_of_goods_sold", {}).get("total_value")) or None,
        on_hand=on_hand_of(record),
        status="active" if statuses == {"publish"} else "archived" if "private" in statuses else "draft",
        type="gift card" if "gift" in product["type"] else None,
        tags=tuple(name for name in dict.fromkeys(groups) if name != "Uncategorized"),
        vendor=brands[0] if brands else None,
        shown=Shown(
            product["short_description"],
            next((each["name"] for each in product["categories"]), None),
            next((each["src"] for each in product["images"]), None),
            product["catalog_visibility"] == "hidden",
        ),
    )
