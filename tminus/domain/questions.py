"""What the model is asked, and how far its answers are trusted. It supplies words and readings, never facts."""

import re
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from tminus.domain import words
from tminus.domain.wishes import Wishes, typed_wishes


class Question(BaseModel):
    form: Literal["reading", "copy"]
    instructions: str
    text: str


class Reading(BaseModel):
    """What a merchant's note asks for."""

    max_discount_percent: int | None = Field(description="The deepest discount that the note allows, if it names one")
    budget: int | None = Field(description="The most money that the note allows to be spent, if it names a sum")
    leave_out: list[str] = Field(description="Products or kinds of product to leave out, in the note's own words")


class Copy(BaseModel):
    """The words of a shop's marketing mail."""

    headline: str = Field(description="At most eight words")
    message: str = Field(description="One or two sentences")
    cancel: bool = Field(description="True only if the merchant's note says to send no mail at all")


FORMS: dict[str, type[BaseModel]] = {"reading": Reading, "copy": Copy}

_A_NUMBER = re.compile(
    r"\d|\b(five|ten|twelve|\w+teen|\w+ty|half|third|quarter|fifth|tenth|hundred|thousand|grand)\b", re.I
)
_A_FACT = re.compile(
    r"\d+%?|[%£$€¥₹@<>{}\[\]]|https?:|www\.|\.com\b|\b(free|half|percent|off|code|coupon|voucher|ship\w*|deliver\w*"
    r"|guarantee\w*|win|prize|everything|entire|storewide|sitewide|all (?:our |of our )?(?:items|products)|lowest"
    r"|today|tonight|tomorrow|midnight|hours?|days?|weeks?|weekend|months?|ends?|until|\w+teen|ten|twenty|thirty|forty|fifty"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august|\w+ember|october)\b",
    re.I,
)
_A_DISCOUNT = re.compile(
    r"\b(sales?|discount\w*|deals?|sav(e|es|ings?)|offers?|bargains?|prices?|reduc\w+|promo\w*)\b", re.I
)


def reading_question(what: str, note: str) -> Question:
    return Question(
        form="reading",
        instructions=f"A merchant has rejected {what} with the note that follows. Report only what the note itself "
        "asks for. Use null, or an empty list, for whatever it does not mention.",
        text=note,
    )


def trusted_wishes(reading: Reading, note: str) -> Wishes:
    """Small models invent. A figure counts only if the note holds one, and a product only if the note names it."""

    def figure(value: int | None, below: int) -> str:
        in_digits = re.findall(r"\d+", note.replace(",", ""))
        said = str(value) in in_digits if in_digits else _A_NUMBER.search(note)
        return str(Decimal(value)) if value and said and 1 <= value < below else ""

    named = [
        term
        for term in reading.leave_out[:50]
        if "%" not in term and term.casefold().removesuffix("s") in note.casefold()
    ]
    return typed_wishes(figure(reading.max_discount_percent, 100), figure(reading.budget, 10**12), ",".join(named))


def copy_question(store: str, event: str, tag: str | None, discounted: bool, note: str = "") -> Question:
    return Question(
        form="copy",
        instructions="Write a warm, plain headline and a short message for a shop's mail to its subscribers. "
        "Prices, discounts, dates and products are added afterwards, so use no numbers, dates or promises."
        + ("" if discounted else " Nothing is reduced, so do not speak of a sale."),
        text=f"Shop: {store}\nOccasion: {event}\n"
        + (f"Range: {tag}\n" if tag else "")
        + (f"Merchant's note: {note}" if note else ""),
    )


def fault_in(copy: Copy, names: tuple[str, ...], discounted: bool) -> str | None:
    """Why these words may not go in a mail. The shop's and the event's own `names` are allowed."""
    if not (0 < len(words.one_line(copy.headline)) <= 80 and 0 < len(words.plain(copy.message)) <= 600):
        return "it was empty or too long"
    text = f"{copy.headline} {copy.message}"
    for name in names:
        text = re.sub(re.escape(name), "", text, flags=re.I)
    if found := _A_FACT.search(text) or (None if discounted else _A_DISCOUNT.search(text)):
        return f'it stated a fact of its own ("{found[0]}")'
    return None
