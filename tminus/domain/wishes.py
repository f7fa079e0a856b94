"""What a rejection asks of the next draft: chosen on the page, read from plain phrases, or read by the model."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tminus.domain import words
from tminus.domain.catalogue import Product
from tminus.domain.money import LARGEST_AMOUNT, Currency
from tminus.domain.refusal import not_valid

MOST_DRAFTS = 3

_PERCENT = r"(\d{1,2}(?:[.,]\d{1,2})?)\s*(?:%|per\s?cent)"
_AT_MOST = (
    r"(?:no|not|nothing|never|don['’]?t|can['’]?t)\b[\w ]{0,20}?"
    r"\b(?:more than|deeper than|higher than|over|above|beyond|exceed)"
    r"|at most|up to|max(?:imum)?(?: of| discount(?: of)?)?|cap(?:ped)?(?: it)?(?: at)?|limit(?: it)?(?: to)?"
    r"|keep (?:it |the \w+ )?(?:under|below|to)|budget(?: is| of)?|only|try|make it"
)
_CAP = re.compile(
    rf"\b(?:{_AT_MOST})[ :.]*{_PERCENT}(?! margin)"
    rf"|\b{_PERCENT}(?: off)? (?:max|at most|tops|or less|instead|is enough)"
    rf"|^{_PERCENT}(?: off)?\.?$",
    re.I,
)
_BUDGET = re.compile(
    rf"\b(?:{_AT_MOST})[ :]*(?:[£$€¥₹] ?(?P<signed>\d[\d,]*)|(?P<named>\d[\d,]*)(?= ?(?:pounds|dollars|euros)))"
    r"(?P<cents>\.\d\d?\b)?(?P<thousands>k\b)?(?![.,]?\d)",
    re.I,
)
_SKIP = re.compile(
    r"\b(?:leave out|exclude|skip|except|(?:do not|don['’]?t) (?:discount|order|feature)) (?:the )?([^.;!]+)", re.I
)


class Wishes(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_discount: Annotated[Decimal, Field(ge=1, lt=100, decimal_places=2)] | None = None
    budget: Annotated[Decimal, Field(gt=0, lt=LARGEST_AMOUNT, decimal_places=3)] | None = None
    skip: Annotated[tuple[str, ...], Field(max_length=200)] = ()
    """SKUs, tags or words of a title."""
    audience: str | None = None

    def then(self, later: "Wishes") -> "Wishes":
        return Wishes(
            max_discount=later.max_discount or self.max_discount,
            budget=later.budget or self.budget,
            skip=tuple(dict.fromkeys((*self.skip, *later.skip)))[-200:],
            audience=later.audience or self.audience,
        )

    def skips(self, product: Product) -> bool:
        names = [name.casefold() for name in (product.sku, *product.tags)] if self.skip else []
        return any(
            term.casefold() in names or re.search(rf"\b{re.escape(term.removesuffix('s'))}s?\b", product.title, re.I)
            for term in self.skip
        )

    def describe(self, currency: Currency) -> str:
        parts = (
            self.max_discount and f"no more than {words.percent(self.max_discount)} off",
            self.budget and f"no more than {currency.show(self.budget)}",
            self.skip and f"without {words.some(self.skip)}",
            self.audience and f"to the audience {self.audience}",
        )
        return "; ".join(str(part) for part in parts if part)


def _terms(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        term for name in names if len(term := words.one_line(name)[:100]) > 1 or term.isupper() or term.isdigit()
    )


def typed_wishes(max_discount: str = "", budget: str = "", skip: str = "", audience: str = "") -> Wishes:
    typed = {
        "max_discount": max_discount.strip().removesuffix("%"),
        "budget": budget.strip(),
        "audience": audience.strip(),
    }
    try:
        return Wishes.model_validate(
            {name: text or None for name, text in typed.items()} | {"skip": _terms(skip.split(","))}
        )
    except ValidationError as error:
        raise not_valid(error, typed | {"skip": words.one_line(skip)}) from None


def wishes_in(reason: str) -> Wishes:
    """Only phrases that can be read one way: "no more than 15%", "at most £2,000", "leave out the mugs"."""
    cap = budget = None
    if found := _CAP.search(reason.strip()):
        cap = Decimal(next(number for number in found.groups() if number).replace(",", "."))
    found = _BUDGET.search(reason)
    digits = (found["signed"] or found["named"]).rstrip(",") if found else ""
    if found and re.fullmatch(r"\d{1,8}|\d{1,3}(,\d{3}){1,2}", digits):
        budget = Decimal(digits.replace(",", "") + (found["cents"] or "")) * (1000 if found["thousands"] else 1)
    skip = [term for listed in _SKIP.findall(reason) for term in re.split(r",|\b(?:and|or)\b(?: the\b)?", listed)]
    return Wishes(max_discount=cap if cap and cap >= 1 else None, budget=budget or None, skip=_terms(skip[:200]))
