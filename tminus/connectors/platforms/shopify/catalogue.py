"""Shopify's variants: reading them, and writing their prices and their stock at one location."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from tminus.connectors.platforms.client import Json, Unsure
from tminus.connectors.platforms.platform import Variant, Write, Written
from tminus.connectors.platforms.shopify.api import Api, changed_since, reasons
from tminus.connectors.platforms.values import amount, plain, variant_title
from tminus.connectors.platforms.writing import Line, Live, batches, stock_mark, write_checked
from tminus.domain.reconcile import Label
from tminus.domain.shopping.listing import Shown

# A mutation costs about 11 of the 1,000 points that one request may use.
WRITES_PER_REQUEST = 80
PRICE_FIELDS = "id price compareAtPrice product { id }"
STATUSES: dict[str, Literal["active", "draft", "archived"]] = {"DRAFT": "draft", "ARCHIVED": "archived"}


def variants(api: Api, location: str, since: datetime | None) -> Iterator[Variant]:
    fields = f"""id sku title price compareAtPrice
      product {{ title status isGiftCard hasOnlyDefaultVariant tags vendor
        description(truncateAt: 2000) productType publishedAt featuredMedia {{ preview {{ image {{ url }} }} }} }}
      inventoryItem {{ unitCost {{ amount }} {_stock_fields(location)} }}"""
    if since is None:
        return map(_variant, api.export("productVariants", fields))
    return map(_variant, _by_id(api, sorted(_changed(api, location, changed_since(since))), fields))


def write_prices(api: Api, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
    def read(batch: Sequence[Write[Label]]) -> dict[str, Live[Label]]:
        nodes = _by_id(api, [write.variant_id for write in batch], PRICE_FIELDS)
        return {node["id"]: Live(_label(node), node) for node in nodes}

    def send(lines: Sequence[Line[Label]]) -> Iterator[tuple[str, str]]:
        by_product: dict[str, list[Json]] = defaultdict(list)
        for write, node in lines:
            prices = {"price": plain(write.new.price), "compareAtPrice": plain(write.new.compare_at)}
            by_product[node["product"]["id"]].append({"id": write.variant_id, **prices})
        errors = _each(
            api,
            "$a#: ID!, $b#: [ProductVariantsBulkInput!]!",
            "productVariantsBulkUpdate(productId: $a#, variants: $b#, allowPartialUpdates: true)"
            " { userErrors { field message } }",
            list(by_product.items()),
        )
        for sent, its_errors in zip(by_product.values(), errors, strict=True):
            for error in its_errors:
                named = [sent[int(part)] for part in error["field"] or () if part.isdecimal()]
                yield from ((variant["id"], error["message"]) for variant in named or sent)

    return write_checked(api.client, writes, WRITES_PER_REQUEST, read, send)


def write_stock(api: Api, location: str, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
    applied: set[Write[int]] = set()

    def read(batch: Sequence[Write[int]]) -> dict[str, Live[int]]:
        done = {write.variant_id: write in applied for write in batch}
        nodes = _by_id(api, done, f"id inventoryItem {{ id {_stock_fields(location)} }}")
        return {node["id"]: Live(_on_hand(node), node, done[node["id"]], guarded=True) for node in nodes}

    def change(write: Write[int], node: Json) -> Json:
        place = {"inventoryItemId": node["inventoryItem"]["id"], "locationId": location}
        quantity = place | {"quantity": write.new, "changeFromQuantity": write.expected}
        return {"name": "available", "reason": "correction", "quantities": [quantity]}

    def send(lines: Sequence[Line[int]]) -> Iterator[tuple[str, str]]:
        # One mutation and one key for each line: a mutation is all or nothing, and a repeat may be batched otherwise.
        errors = _each(
            api,
            "$a#: InventorySetQuantitiesInput!, $b#: String!",
            "inventorySetQuantities(input: $a#) @idempotent(key: $b#) { userErrors { code message } }",
            [(change(write, node), stock_mark(key, write)) for write, node in lines],
        )
        for (write, _), its_errors in zip(lines, errors, strict=True):
            if any(error["code"] == "IDEMPOTENCY_CONCURRENT_REQUEST" for error in its_errors):
                raise Unsure("was still at work on the same change")
            if its_errors:
                yield write.variant_id, reasons(its_errors)
            else:
                applied.add(write)

    return write_checked(api.client, writes, WRITES_PER_REQUEST, read, send)


def _each(api: Api, declared: str, mutation: str, arguments: Sequence[tuple[Json, Json]]) -> list[Json]:
    """Runs the mutation once for each pair, as `$a#` and `$b#`, in one request. Gives each one's errors."""
    numbers = [str(number) for number in range(len(arguments))]
    head = ", ".join(declared.replace("#", number) for number in numbers)
    body = " ".join(f"m{number}: {mutation.replace('#', number)}" for number in numbers)
    variables = {
        f"{name}{n}": value for n, pair in enumerate(arguments) for name, value in zip("ab", pair, strict=True)
    }
    data = api.send(f"mutation ({head}) {{ {body} }}", **variables)
    return [data[f"m{number}"]["userErrors"] for number in numbers]


def _changed(api: Api, location: str, search: str) -> set[str]:
    """A variant, its product, its cost and its stock each have a time of last change of their own."""
    ids = {node["id"] for node in api.pages("productVariants", "id", search)}
    for products in batches(api.pages("products", "id", search), 100):
        numbers = ",".join(product["id"].rpartition("/")[2] for product in products)
        ids.update(node["id"] for node in api.pages("productVariants", "id", f"product_ids:{numbers}"))
    users = "variants(first: 5) { nodes { id } }"
    levels = api.pages("inventoryLevels", f"item {{ {users} }}", search, f"location(id: {json.dumps(location)})")
    for items in api.pages("inventoryItems", users, search), (level["item"] for level in levels):
        ids.update(node["id"] for item in items for node in item["variants"]["nodes"])
    return ids


def _by_id(api: Api, ids: Iterable[str], fields: str) -> Iterator[Json]:
    document = f"query ($ids: [ID!]!) {{ nodes(ids: $ids) {{ ... on ProductVariant {{ {fields} }} }} }}"
    for batch in batches(ids, 100):
        yield from filter(None, api.query(document, ids=batch)["nodes"])


def _stock_fields(location: str) -> str:
    available = 'quantities(names: ["available"]) { quantity }'
    return f"tracked inventoryLevel(locationId: {json.dumps(location)}) {{ {available} }}"


def _on_hand(node: Json) -> int | None:
    """What can still be sold. Shopify's own "on hand" also counts units that are sold but not yet sent."""
    item = node["inventoryItem"]
    return item["inventoryLevel"]["quantities"][0]["quantity"] if item["tracked"] and item["inventoryLevel"] else None


def _label(node: Json) -> Label:
    return Label(amount(node["price"]), amount(node["compareAtPrice"]))


def _variant(node: Json) -> Variant:
    product, cost = node["product"], node["inventoryItem"]["unitCost"]
    image = ((product["featuredMedia"] or {}).get("preview") or {}).get("image") or {}
    hidden = product["publishedAt"] is None or product["status"] == "UNLISTED"
    return Variant(
        id=node["id"],
        sku=node["sku"] or "",
        title=variant_title(product["title"], None if product["hasOnlyDefaultVariant"] else node["title"]),
        label=_label(node),
        cost=amount(cost["amount"]) if cost else None,
        on_hand=_on_hand(node),
        status=STATUSES.get(product["status"], "active"),
        type="gift card" if product["isGiftCard"] else None,
        tags=tuple(product["tags"]),
        vendor=product["vendor"] or None,
        shown=Shown(product["description"], product["productType"], image.get("url"), hidden),
    )
