"""Reading and writing WooCommerce's products and variations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Variant, Write, Written
from tminus.connectors.platforms.woocommerce.api import PAGE, Api, NoSuchRoute, changed_since, reason
from tminus.connectors.platforms.woocommerce.products import (
    changed_prices,
    has_variations,
    label_of,
    on_hand_of,
    spoils_schedule,
    variant_id,
    variant_of,
)
from tminus.connectors.platforms.writing import Line, Live, batches, stock_mark, write_checked
from tminus.domain.reconcile import Label

T = TypeVar("T")

PRICE_FIELDS = "id,type,regular_price,sale_price,on_sale,date_on_sale_from_gmt,date_on_sale_to_gmt"
STOCK_FIELDS = "id,type,manage_stock,stock_quantity,meta_data"
FIELDS = f"{PRICE_FIELDS},sku,status,manage_stock,stock_quantity,cost_of_goods_sold"
# A sale between the comparing and the writing would be overwritten, so the two are kept close together.
COUNTS_PER_BATCH = 20
MARK_KEY = "_tminus_stock_write"
IGNORED = "WooCommerce ignored the change. A plugin may be in charge of this stock."
SCHEDULED = "It has a sale scheduled in WooCommerce, which this would spoil. Remove the sale's dates there first."


class Catalogue:
    def __init__(self, api: Api) -> None:
        self._api = api

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        fields = f"{FIELDS},name,tags,categories,brands,variations,short_description,images,catalog_visibility"
        if since is None or not self._lists_all_variations:
            products = self._api.pages("products", fields)
        else:
            # A change to a variation need not touch its product.
            changed = {each["id"] for each in self._api.pages("products", "id", **changed_since(since))}
            changed.update(
                each["parent_id"] for each in self._api.pages("variations", "parent_id", **changed_since(since))
            )
            products = self._api.by_id("products", fields, sorted(changed))
        for batch in batches(products, PAGE):
            parents = {product["id"]: product for product in batch if has_variations(product)}
            yield from (variant_of(p, p) for p in batch if p["id"] not in parents and p["type"] != "grouped")
            wanted = {id: parent["variations"] for id, parent in parents.items()}
            for parent, variation in self._variations(wanted, f"{FIELDS},attributes"):
                yield variant_of(parents[parent], variation)

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        def read(batch: Sequence[Write[Label]]) -> dict[str, Live[Label]]:
            return {id: Live(label_of(record), record) for id, record in self._records(batch, PRICE_FIELDS)}

        def send(lines: Sequence[Line[Label]]) -> Iterator[tuple[str, str]]:
            scheduled = {write.variant_id for write, record in lines if spoils_schedule(write.new, record)}
            yield from ((id, SCHEDULED) for id in scheduled)
            changes = {
                w.variant_id: changed_prices(w.new, record) for w, record in lines if w.variant_id not in scheduled
            }
            yield from self._update(changes)

        return write_checked(self._api.client, writes, PAGE, read, send)

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        """WooCommerce has no idempotency keys, so each write leaves its mark in the product's own meta data."""

        def read(batch: Sequence[Write[int]]) -> dict[str, Live[int]]:
            marks = {write.variant_id: stock_mark(key, write) for write in batch}
            return {
                id: Live(on_hand_of(record), record, any(meta["value"] == marks[id] for meta in record["meta_data"]))
                for id, record in self._records(batch, STOCK_FIELDS)
            }

        def send(lines: Sequence[Line[int]]) -> Iterator[tuple[str, str]]:
            changes = {w.variant_id: {"stock_quantity": w.new, **_marked(stock_mark(key, w))} for w, _ in lines}
            refused = dict(self._update(changes))
            # Left there, the mark would make a repeat pass for written.
            list(self._update({id: _marked("") for id, why in refused.items() if why == IGNORED}))
            yield from refused.items()

        return write_checked(self._api.client, writes, COUNTS_PER_BATCH, read, send)

    @cached_property
    def _lists_all_variations(self) -> bool:
        """Before version 10.3, variations can only be read a product at a time."""
        try:
            self._api.get("variations", per_page="1", _fields="id")
        except NoSuchRoute:
            return False
        return True

    def _variations(self, wanted: Mapping[int, Sequence[int]], fields: str) -> Iterator[tuple[int, Json]]:
        if wanted and self._lists_all_variations:
            parents = {id: parent for parent, ids in wanted.items() for id in ids}
            yield from ((parents[each["id"]], each) for each in self._api.by_id("variations", fields, parents))
            return
        for parent, ids in wanted.items():
            yield from ((parent, each) for each in self._api.by_id(f"products/{parent}/variations", fields, ids))

    def _records(self, writes: Sequence[Write[T]], fields: str) -> Iterator[tuple[str, Json]]:
        wanted = _by_parent(write.variant_id for write in writes)
        for product in self._api.by_id("products", fields, wanted.pop(0, [])):
            if not has_variations(product):
                yield variant_id(product["id"], None), product
        for parent, variation in self._variations(wanted, fields):
            yield variant_id(parent, variation["id"]), variation

    def _update(self, changes: Mapping[str, Json]) -> Iterator[tuple[str, str]]:
        for parent, ids in _by_parent(changes).items():
            names = {id: variant_id(parent, id) if parent else str(id) for id in ids}
            path = f"products/{parent}/variations/batch" if parent else "products/batch"
            answer = self._api.send("POST", path, {"update": [{"id": id, **changes[names[id]]} for id in ids]})
            for name, kept in zip(names.values(), answer["update"], strict=True):
                if "error" in kept:
                    yield name, reason(kept["error"])
                elif changes[name].get("stock_quantity") not in (None, on_hand_of(kept)):
                    yield name, IGNORED


def _by_parent(variant_ids: Iterable[str]) -> dict[int, list[int]]:
    """Products that are not variations are under 0."""
    found = defaultdict(list)
    for each in variant_ids:
        parent, _, own = each.rpartition("/")
        found[int(parent or 0)].append(int(own))
    return found


def _marked(mark: str) -> Json:
    return {"meta_data": [{"key": MARK_KEY, "value": mark}]}
