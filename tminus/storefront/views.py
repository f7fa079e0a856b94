"""What the shop page and the in-store display show."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from tminus.db.shop import events, holds
from tminus.domain.shopping import engine
from tminus.domain.shopping.listing import Item
from tminus.storefront import shapes
from tminus.storefront.trip import Trip

MOST_TILES = 48
LIT_FOR = timedelta(seconds=20)
_HUES = 8
_FINDING = ("search_catalog", "find_valid_alternatives")


@dataclass(frozen=True)
class Tile:
    item: Item
    status: str
    left: int | None
    against: list[str]
    """Why this shopper may not have it."""

    @property
    def monogram(self) -> str:
        return "".join(re.findall(r"(?<!\S)(?!(?:and|of|the|with)\b)[^\W\d_]", self.item.title)[:2]).upper()

    @property
    def hue(self) -> int:
        return zlib.crc32((self.item.listing.category or self.item.title).encode()) % _HUES


def tiles(trip: Trip, item_ids: Sequence[int]) -> list[Tile]:
    items = [item for key in item_ids if (item := trip.visible(key))]
    trip.stock(items)
    return [
        Tile(item, stock["status"], stock.get("left"), [each.text for each in engine.eligibility(item, trip.profile)])
        for item in items
        for stock in [shapes.availability(trip, item)]
    ]


def found_by_the_agent(trip: Trip, timeline: Sequence[events.Past]) -> list[Tile]:
    finding = (each for each in timeline if each.via != "manual" and each.tool in _FINDING)
    return tiles(trip, next((each.product_ids[:4] for each in finding), []))


def display(trip: Trip, category: str) -> list[tuple[Tile, bool, int]]:
    """Each tile, whether it is lit, and how many are reserved. In a large shop, those two kinds always have a place."""
    shelf = trip.shelf
    among = shelf.among((), [category] if category else [])
    lit, reserved = events.matched(trip.tx, trip.wall - LIT_FOR), holds.reserved_items(trip.tx, trip.wall)
    active = [key for key in (*reserved, *lit) if key in shelf.items and among[shelf.row_of(shelf.items[key])]]
    first = [shelf.rows[row].id for row in np.flatnonzero(among)[:MOST_TILES]]
    shown = sorted(list(dict.fromkeys((*active, *first)))[:MOST_TILES])
    return [(each, each.item.id in lit, reserved.get(each.item.id, 0)) for each in tiles(trip, shown)]
