"""A product as shoppers may know it. It has no cost and no supplier, so neither can be given away."""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from tminus.domain import words
from tminus.domain.money import Currency
from tminus.domain.shopping.diet import read_allergens, read_diets
from tminus.domain.shopping.typed import Link, Names, Typed, Whole, is_link, number

NOBODY = "nobody"
_BREAK = re.compile(
    r"[\s,;]*(\d{1,6})\s*\+?\s*[:=@]\s*([^\w\s]?\s?\d{1,9}(?:[.,]\d{1,3}(?!\d|\s*\+?\s*[:=@]))?)\s*(%?)"
)


@dataclass(frozen=True, slots=True)
class Break:
    quantity: int
    amount: Decimal
    percent: bool

    def price(self, regular: Decimal, currency: Currency) -> Decimal:
        return currency.round(regular * (100 - self.amount) / 100 if self.percent else self.amount)


def _breaks(typed: str) -> tuple[Break, ...]:
    found = [(int(units), str(number(amount)), bool(sign)) for units, amount, sign in _BREAK.findall(typed)]
    if _BREAK.sub("", typed).strip(" ,;") or not all(re.fullmatch(r"[\d.]+", amount) for _, amount, _ in found):
        raise ValueError('write it like "10: 4.50; 50: 20%"')
    breaks = tuple(Break(units, Decimal(amount), percent) for units, amount, percent in sorted(found))
    if any(each.quantity < 2 or not each.amount or (each.percent and each.amount >= 100) for each in breaks):
        raise ValueError("a break starts at 2 units or more, and leaves a price above nothing")
    return breaks


def _who(names: tuple[str, ...]) -> tuple[str, ...]:
    if {NOBODY, "no", "none", "hidden", "false"} & set(names):
        return (NOBODY,)
    return () if {"everyone", "everybody", "all", "yes", "true", "public"} & set(names) else names


def prose(text: str) -> str:
    """Descriptions often come as HTML, and some hold whole pictures."""
    bare = re.sub(r"<[a-zA-Z/!][^<>]*(>|$)|\\n", " ", re.sub(r"(?is)<(style|script)\b[^<]*", "", text[:50_000]))
    return words.one_line(html.unescape(bare))[:2000]


Who = Annotated[Names, AfterValidator(_who)]
Prose = Annotated[str, AfterValidator(prose)]


class Listing(Typed):
    description: Prose = Field("", description="What shoppers and their agents read")
    category: Annotated[str, AfterValidator(lambda text: text[:100])] = Field("", description="The aisle that it is in")
    picture_url: Link | None = Field(None, description="The https address of its picture")
    ingredients: str = Field("", max_length=10_000, description="Checked against shoppers' notes")
    allergens: Annotated[frozenset[str] | None, BeforeValidator(read_allergens)] = Field(
        None, description='Such as "wheat, milk", or none. Empty is unknown, which is never safe'
    )
    suitable_for: Annotated[Names, AfterValidator(read_diets)] = Field((), description="Diets, such as vegan or halal")
    visible_to: Who = Field((), description="everyone, nobody, or the groups that may see it")
    sold_to: Who = Field((), description="everyone, nobody, or the groups that may buy it")
    min_age: Whole | None = Field(None, ge=1, le=99, description="The age that a buyer must say they are")
    quantity_breaks: Annotated[tuple[Break, ...], BeforeValidator(_breaks)] = Field(
        (), max_length=20, description='Unit prices or discounts from a quantity up, such as "10: 4.50; 50: 20%"'
    )
    substitutes: Names = Field((), description="SKUs to offer first when it cannot be had")
    stock_trusted_days: Whole | None = Field(None, ge=1, le=36_500, description="Instead of the shop's own rule")
    quote_from: Whole | None = Field(None, ge=1, le=10**6, description="The quantity from which it needs a quote")
    delivery_methods: Names = Field((), description="The only methods by which it goes. Empty: all")
    ready_in_days: Whole = Field(0, ge=0, le=365, description="Days before it can leave")


@dataclass(frozen=True)
class Shown:
    """What a platform's own shop shows of a product."""

    description: str | None = None
    category: str | None = None
    picture_url: str | None = None
    hidden: bool | None = None

    def typed(self) -> dict[str, str]:
        """Nobody here typed it, so what cannot be used is left out rather than refused."""
        picture = (self.picture_url or "").strip()
        values = {
            "description": prose(self.description or ""),
            "category": prose(self.category or "").replace("Uncategorized", ""),
            "picture_url": picture if is_link(picture) else "",
            "visible_to": NOBODY if self.hidden else "",
        }
        return {name: text for name, text in values.items() if text}


def admits(who: Collection[str], groups: Collection[str]) -> bool:
    return not who or any(group in who for group in groups)


@dataclass(frozen=True, slots=True)
class Item:
    id: int
    sku: str
    title: str
    price: Decimal
    """The live one."""
    regular: Decimal
    was: Decimal | None
    listing: Listing
    parts: tuple[tuple[int, int], ...]
    """The products whose stock it uses, and how many of each. Unless it is a bundle, one of itself."""

    def unit_price(self, quantity: int, currency: Currency) -> Decimal:
        """A break is off the regular price, so it never deepens a sale."""
        reached = (each for each in self.listing.quantity_breaks if quantity >= each.quantity)
        return min([currency.round(self.price), *(each.price(self.regular, currency) for each in reached)])


@dataclass(frozen=True, slots=True)
class Stock:
    on_hand: int | None
    """`None` where it is not tracked."""
    counted_on: date | None
    held: int = 0
    """By other shoppers, and for orders."""

    @property
    def free(self) -> int | None:
        return None if self.on_hand is None else max(self.on_hand - self.held, 0)
