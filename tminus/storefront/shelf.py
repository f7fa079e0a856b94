"""What a store sells, kept in memory until it changes. Counts and holds are read for every call."""

import threading
from bisect import bisect_left
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from tminus.connectors.platforms.cart_links import WITH_CART_LINKS
from tminus.db import services
from tminus.db.database import Tx
from tminus.db.shop import holds, terms
from tminus.domain.catalogue import name_key
from tminus.domain.shopping.listing import Item, admits
from tminus.domain.shopping.rules import COLLECTION
from tminus.domain.shopping.search import Index

MOST_PRODUCTS_KEPT = 100_000
Mask = NDArray[np.bool_]


class Shelf:
    def __init__(self, tx: Tx, version: str) -> None:
        self.version, self.terms = version, terms.get(tx).terms()
        tagged = list(terms.items(tx))
        self.rows = [item for item, _ in tagged]
        self.items = {item.id: item for item in self.rows}
        self.index = Index(
            (item.title, " ".join((item.sku, said.category, said.description, *said.suitable_for, *tags)))
            for item, tags in tagged
            for said in [item.listing]
        )
        self.policy_index = Index((each.policy, each.text) for each in self.terms.policies)
        self._by_sku: dict[str, list[Item]] = defaultdict(list)
        for item in self.rows:
            self._by_sku[name_key(item.sku)].append(item)
        self._prices = np.array([float(item.price) for item in self.rows])
        self._categories, self._category_of = _coded([item.listing.category.casefold() for item in self.rows])
        self._audiences, self._audience_of = _coded([",".join(item.listing.visible_to) for item in self.rows])
        self._visible: dict[tuple[str, ...], Mask] = {}
        self._sold: tuple[date, holds.Sold] | None = None
        self._aisles: dict[tuple[str, ...], list[str]] = {}
        self.sells_food = any(
            said.allergens or said.ingredients or said.suitable_for for said in (item.listing for item in self.rows)
        )
        platform = services.find(tx, "platform")
        self.platform = platform if platform and platform.state.get("platform") in WITH_CART_LINKS else None
        self.has_checkout = bool(self.platform or self.terms.rules.checkout_url)
        self.deliveries = self.terms.deliveries or (() if self.has_checkout else (COLLECTION,))

    def named(self, name: str, groups: Collection[str]) -> Item | None:
        """By its id or its SKU. What the shopper may not see is not there."""
        by_id = self.items.get(int(name[1:])) if name[:1] == "#" and name[1:].isdecimal() and len(name) < 18 else None
        found = [by_id] if by_id else self._by_sku.get(name_key(name), []) if name else []
        return next((item for item in found if admits(item.listing.visible_to, groups)), None)

    def sold(self, tx: Tx) -> holds.Sold:
        """Imported sales are a change to the shelf, so only the day can make this old."""
        today, known = tx.today, self._sold
        if known is None or known[0] != today:
            known = self._sold = (today, holds.sold_since_counted(tx))
        return known[1]

    def row_of(self, item: Item) -> int:
        return bisect_left(self.rows, item.id, key=lambda each: each.id)

    def among(
        self,
        groups: tuple[str, ...],
        categories: Sequence[str] = (),
        least: Decimal | None = None,
        most: Decimal | None = None,
    ) -> Mask:
        if groups not in self._visible:
            admitted = [code for who, code in self._audiences.items() if not who or admits(who.split(","), groups)]
            self._visible[groups] = np.isin(self._audience_of, admitted)
        mask = self._visible[groups]
        if categories:
            mask = mask & np.isin(self._category_of, [self._categories.get(each.casefold(), -1) for each in categories])
        if least is not None:
            mask = mask & (self._prices >= float(least))
        return mask if most is None else mask & (self._prices <= float(most))

    def aisles(self, groups: tuple[str, ...]) -> list[str]:
        """The largest categories."""
        if groups not in self._aisles:
            sizes = Counter(self.rows[row].listing.category for row in np.flatnonzero(self.among(groups)).tolist())
            self._aisles[groups] = sorted(name for name, _ in sizes.most_common(20) if 0 < len(name) <= 100)
        return self._aisles[groups]


def _coded(values: list[str]) -> tuple[dict[str, int], NDArray[np.int32]]:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return codes, np.array([codes[value] for value in values], np.int32)


_kept: OrderedDict[int, Shelf] = OrderedDict()
_keeping = threading.Lock()
_building: dict[int, threading.Lock] = {}


def shelf_of(tx: Tx, version: str | None = None) -> Shelf:
    """A version is random, so it tells apart two databases' stores as well as one store's changes."""
    store_id = tx.store.id
    with _keeping:
        if (shelf := _kept.get(store_id)) and shelf.version == version:
            _kept.move_to_end(store_id)
            return shelf
    with _building.setdefault(store_id, threading.Lock()):
        # Read before the products, so that a change in between makes this shelf old rather than wrong.
        version, shelf = terms.version(tx), _kept.get(store_id)
        if shelf is None or shelf.version != version or not version:
            shelf = Shelf(tx, version)
            with _keeping:
                _kept.pop(store_id, None)
                while _kept and sum(len(each.rows) + 50 for each in (shelf, *_kept.values())) > MOST_PRODUCTS_KEPT:
                    _kept.popitem(last=False)
                _kept[store_id] = shelf
        return shelf
