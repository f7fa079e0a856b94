"""A customer's order, and what to tell its buyer."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from tminus.domain import words

State = Literal[
    "unknown", "unfulfilled", "partial", "fulfilled", "delivered", "cancelled", "refunded", "unpaid", "void"
]
"""`void` is one of the three before it, where the source does not say which."""
LONGEST_NUMBER = 100
_VOID: tuple[State, ...] = ("cancelled", "refunded", "unpaid")
_CALLED: dict[State, str] = {
    "cancelled": "cancell?ed|void(ed)?|trash",
    "refunded": "(fully )?refunded",
    "unpaid": "unpaid|failed|expired",
    "unfulfilled": "unfulfilled|unshipped|not (yet )?(shipped|sent|fulfilled)|pending|processing|on hold|awaiting .*",
    "partial": "partial|(partially|partly|part) (fulfilled|shipped|sent)",
    "fulfilled": "fulfilled|shipped|sent|d[ie]spatched|completed?|in transit",
    "delivered": "delivered",
}
_TOLD: dict[State, str] = {
    "unknown": "is on record, but whether it has been sent is not. The shop can tell you",
    "unfulfilled": "has not been sent yet",
    "partial": "has been sent in part",
    "fulfilled": "has left the shop",
    "delivered": "has been delivered",
    "cancelled": "was cancelled",
    "refunded": "was refunded",
    "unpaid": "has not been paid for",
    "void": "was cancelled or refunded, or has not been paid for",
}


@dataclass(frozen=True)
class Parcel:
    carrier: str | None
    number: str | None
    url: str | None
    news: str | None = None
    """In the carrier's own words, if it was asked and answered."""


@dataclass(frozen=True)
class Item:
    sku: str
    title: str
    quantity: int


@dataclass(frozen=True)
class CustomerOrder:
    number: str
    email: str | None
    placed_on: date
    state: State
    shipped_on: date | None
    imported_on: date | None
    """`None` if the platform keeps it up to date."""
    parcels: Sequence[Parcel]
    lines: Sequence[Item]
    """Those that count as sales: a cancelled order has none."""

    @property
    def is_under_way(self) -> bool:
        return self.state in ("unknown", "unfulfilled", "partial", "fulfilled")


def state_called(word: str) -> State:
    word = re.sub(r"[\W_]+", " ", word.lower().removeprefix("wc-")).strip()
    return next((state for state, pattern in _CALLED.items() if re.fullmatch(pattern, word)), "unknown")


def state_of_lines(states: Collection[State]) -> State:
    """An order is void only if no line of it goes ahead."""
    known = set(states) - {"unknown"}
    ahead = known.difference(_VOID)
    if len(ahead) > 1:
        return "fulfilled" if ahead == {"fulfilled", "delivered"} else "partial"
    return min(ahead or known, default="unknown")


def stored_parcels(parcels: Iterable[Parcel]) -> str | None:
    """As JSON. Buyers are shown the link, so it is kept only if it leads to a web page."""
    kept = []
    for each in parcels:
        carrier, number = (words.one_line(text or "")[:LONGEST_NUMBER] or None for text in (each.carrier, each.number))
        url = words.one_line(each.url or "")
        link = url if re.fullmatch(r"https?://\S{1,1000}", url, re.IGNORECASE) else None
        kept += [(carrier, number, link)] if number or link else []
    return json.dumps(list(dict.fromkeys(kept))) if kept else None


def tell(order: CustomerOrder) -> str:
    told = "has a tracking number" if order.state == "unknown" and order.parcels else _TOLD[order.state]
    lines = [f"Order {order.number} of {words.days(order.placed_on, order.placed_on)} {told}."]
    if order.shipped_on and order.state in ("partial", "fulfilled", "delivered"):
        lines[0] += f" It was sent on {words.day(order.shipped_on)}."
    if order.imported_on and order.is_under_way and order.state != "unknown":
        lines[0] += f" That is as of {words.day(order.imported_on)}."
    for each in order.parcels if order.state != "cancelled" else ():
        lines.append("Tracking: " + " ".join(filter(None, (each.carrier, each.number, each.url))))
        lines += [f"The carrier says: {each.news}"] if each.news else []
    if order.lines:
        lines.append(f"Items: {words.some([f'{each.quantity:,} × {each.title}' for each in order.lines], 10)}.")
    return "\n".join(lines)
