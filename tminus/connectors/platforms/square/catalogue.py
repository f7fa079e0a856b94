"""Square's item variations, with their prices and stock at one location."""

import copy
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Literal

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Variant, Write, Written
from tminus.connectors.platforms.square.api import Api, money, sifted, smallest_unit
from tminus.connectors.platforms.values import stamp, variant_title
from tminus.connectors.platforms.writing import Line, Live, batches, stock_mark, write_checked
from tminus.domain.reconcile import Label
from tminus.domain.shopping.listing import Shown

MOST = 1000
PRICES_PER_REQUEST = 250
COUNTS_PER_REQUEST = 100
MARKS_KEPT = timedelta(days=30)
TYPES: dict[str, Literal["gift card", "fee"]] = {"GIFT_CARD": "gift card", "DONATION": "fee"}


class Catalogue:
    def __init__(self, api: Api, location: str) -> None:
        self._api, self._location = api, location

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        categories = {each["id"]: each["category_data"].get("name", "") for each in self._search(["CATEGORY"])}
        items = self._search(["ITEM"]) if since is None else self.objects(sorted(self._changed_items(since)))
        variations = ((item, each) for item in items for each in item["item_data"].get("variations", []))
        for batch in batches(variations, MOST):
            stock = self._stock([variation for _, variation in batch])
            yield from (self._variant(item, each, stock[each["id"]], categories) for item, each in batch)

    def objects(self, ids: Iterable[str]) -> Iterator[Json]:
        for batch in batches(ids, MOST):
            yield from self._api.ask("catalog/batch-retrieve", {"object_ids": batch}).get("objects", [])

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        def read(batch: Sequence[Write[Label]]) -> dict[str, Live[Label]]:
            return {each["id"]: Live(self._label(each), each) for each in self.objects(w.variant_id for w in batch)}

        def upsert(lines: Sequence[Line[Label]]) -> None:
            # Each carries the version that was compared, so Square itself refuses to overwrite a later change.
            objects = [self._repriced(variation, write.new) for write, variation in lines]
            body = {"idempotency_key": str(uuid.uuid4()), "batches": [{"objects": objects}]}
            self._api.send("catalog/batch-upsert", body)

        def send(lines: Sequence[Line[Label]]) -> Iterator[tuple[str, str]]:
            obstacles = {write.variant_id: self._obstacle(variation, write.new) for write, variation in lines}
            yield from ((id, obstacle) for id, obstacle in obstacles.items() if obstacle)
            yield from sifted([line for line in lines if not obstacles[line[0].variant_id]], upsert)

        prices = (Write(w.variant_id, Label(w.expected.price), Label(w.new.price)) for w in writes)
        return write_checked(self._api.client, prices, PRICES_PER_REQUEST, read, send)

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        """A repeat has a later time, and so cannot reuse an idempotency key. Each count carries a mark instead."""

        def read(batch: Sequence[Write[int]]) -> dict[str, Live[int]]:
            marks = {write.variant_id: stock_mark(key, write) for write in batch}
            stock = self._stock(list(self.objects(marks)))
            left = self._marks(list(stock)) if stock else set()
            return {id: Live(count, None, marks[id] in left) for id, count in stock.items()}

        def count(lines: Sequence[Line[int]]) -> None:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            here = {"state": "IN_STOCK", "location_id": self._location, "occurred_at": now}
            counts = [
                here | {"catalog_object_id": w.variant_id, "quantity": str(w.new), "reference_id": stock_mark(key, w)}
                for w, _ in lines
            ]
            body = {
                "idempotency_key": str(uuid.uuid4()),
                "changes": [{"type": "PHYSICAL_COUNT", "physical_count": each} for each in counts],
                # Otherwise a count equal to the last one is dropped, whatever has been sold since.
                "ignore_unchanged_counts": False,
            }
            self._api.send("inventory/changes/batch-create", body)

        return write_checked(self._api.client, writes, COUNTS_PER_REQUEST, read, lambda lines: sifted(lines, count))

    def _search(self, types: list[str], **more: str) -> Iterator[Json]:
        return self._api.pages("catalog/search", "objects", {"object_types": types, "limit": MOST, **more})

    def _counts(self, **which: Json) -> Iterator[Json]:
        body = {"location_ids": [self._location], "states": ["IN_STOCK"], "limit": MOST, **which}
        return self._api.pages("inventory/counts/batch-retrieve", "counts", body)

    def _marks(self, ids: list[str]) -> set[str | None]:
        body = {"catalog_object_ids": ids, "location_ids": [self._location], "types": ["PHYSICAL_COUNT"], "limit": MOST}
        recent = body | {"updated_after": stamp(datetime.now(UTC) - MARKS_KEPT)}
        changes = self._api.pages("inventory/changes/batch-retrieve", "changes", recent)
        return {change["physical_count"].get("reference_id") for change in changes}

    def _changed_items(self, since: datetime) -> set[str]:
        after = stamp(since - timedelta(seconds=1))
        edited = self._search(["ITEM", "ITEM_VARIATION"], begin_time=after)
        counted = self.objects(count["catalog_object_id"] for count in self._counts(updated_after=after))
        return {
            each["id"] if each["type"] == "ITEM" else each["item_variation_data"]["item_id"]
            for found in (edited, counted)
            for each in found
        }

    def _stock(self, variations: Sequence[Json]) -> dict[str, int | None]:
        """A tracked variation that has never been counted has no record, and Square shows it as 0."""
        tracked = {each["id"]: 0 for each in variations if self._holder(each, "track_inventory").get("track_inventory")}
        for count in self._counts(catalog_object_ids=list(tracked)) if tracked else ():
            tracked[count["catalog_object_id"]] = math.floor(Decimal(count["quantity"]))
        return {each["id"]: tracked.get(each["id"]) for each in variations}

    def _holder(self, variation: Json, field: str) -> Json:
        """The part of a variation whose value for the field counts at this location."""
        data = variation["item_variation_data"]
        here = (each for each in data.get("location_overrides", []) if each["location_id"] == self._location)
        return next((each for each in here if each.get(field) is not None), data)

    def _label(self, variation: Json) -> Label:
        if self._holder(variation, "pricing_type").get("pricing_type") == "VARIABLE_PRICING":
            return Label(None)
        return Label(money(self._holder(variation, "price_money").get("price_money")))

    def _obstacle(self, variation: Json, new: Label) -> str | None:
        if new.price is None or self._label(variation).price is None:
            return "Its price is entered at the till."
        currency = self._holder(variation, "price_money")["price_money"]["currency"]
        return f"{new.price} has more decimals than {currency}." if new.price % smallest_unit(currency) else None

    def _repriced(self, variation: Json, new: Label) -> Json:
        """The whole object, since Square erases any field that is left out."""
        assert new.price is not None
        changed = copy.deepcopy(variation)
        price = self._holder(changed, "price_money")["price_money"]
        price["amount"] = int(new.price / smallest_unit(price["currency"]))
        return changed

    def _is_sold_here(self, record: Json) -> bool:
        if record.get("present_at_all_locations", True):
            return self._location not in record.get("absent_at_location_ids", [])
        return self._location in record.get("present_at_location_ids", [])

    def _variant(self, item: Json, variation: Json, on_hand: int | None, categories: Mapping[str, str]) -> Variant:
        product, data = item["item_data"], variation["item_variation_data"]
        sold = self._is_sold_here(item) and self._is_sold_here(variation) and data.get("sellable", True)
        vendors = [
            each.get("item_variation_vendor_info_data", {}) for each in data.get("item_variation_vendor_infos", [])
        ]
        option = None if data.get("name") == "Regular" and len(product["variations"]) == 1 else data.get("name")
        tags = tuple(categories[each["id"]] for each in product.get("categories", []) if each["id"] in categories)
        return Variant(
            id=variation["id"],
            sku=data.get("sku") or "",
            title=variant_title(product.get("name", ""), option),
            label=self._label(variation),
            cost=money(vendors[0].get("price_money")) if vendors else None,
            on_hand=on_hand,
            status="archived" if product.get("is_archived") else "active" if sold else "draft",
            type=TYPES.get(product.get("product_type", "")),
            tags=tags,
            shown=Shown(product.get("description_plaintext"), next(iter(tags), None)),
        )
