"""Hundreds of prices that depart from the headline for one reason are one thing to read."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from tminus.domain import words
from tminus.domain.prices import Floors, PriceChange, SaleLine
from tminus.domain.proposal import Group

SMALLER = "Smaller discount"
SHORT = "Limited by stock"
NO_COST = "Cost unknown"
LOWER_PRIOR = "Lower prior price"
IN_ANOTHER_SALE = "In another sale"
DEEPER_CUT = "Deeper cut"
MOST_EXCEPTIONS = 10
"""Of one kind, to be read one by one."""

_SENTENCES = {
    SMALLER: "get {average} off on average instead of {headline}, to keep {limits}.",
    SHORT: "get {average} off on average instead of {headline}, so that their stock lasts.",
    NO_COST: "have no cost, so their margin could not be checked.",
    LOWER_PRIOR: 'were cheaper within the 30 days before, and show that as their "was" price.',
    IN_ANOTHER_SALE: "are already as cheap in another sale, whose price holds.",
    DEEPER_CUT: "get {average} off on average, to clear overstock within your limits.",
}


def price_groups(change: PriceChange, floors: Floors) -> list[Group]:
    """The smallest first. What a person edited is never folded away."""
    counts = Counter(line.flag for line in change.lines)
    flags = sorted((flag for flag in _SENTENCES if counts[flag] > MOST_EXCEPTIONS), key=counts.__getitem__)
    return [_group(flag, [line for line in change.lines if line.flag == flag], change, floors) for flag in flags]


def _group(flag: str, lines: Sequence[SaleLine], change: PriceChange, floors: Floors) -> Group:
    average = 1 - sum((line.after / line.before for line in lines), Decimal(0)) / len(lines)
    limits = sorted({floors.of(line.before, line.cost).limit for line in lines})
    sentence = _SENTENCES[flag].format(
        average=f"{average:.0%}", headline=words.percent(change.discount), limits=" and ".join(limits)
    )
    return Group(flag=flag, count=len(lines), text=f"{words.count(len(lines), 'product')} {sentence}")
