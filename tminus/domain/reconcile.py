"""The price due is a function of the regular price and the sales that run now, never of what ran before."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from tminus.domain.money import Currency


@dataclass(frozen=True, slots=True)
class Label:
    """What the shop shows for a product."""

    price: Decimal | None
    compare_at: Decimal | None = None

    def in_decimals_of(self, currency: Currency) -> "Label":
        """A platform may write 20 as "20.0", and no compare-at price as 0."""
        price = None if self.price is None else currency.exact(self.price)
        return Label(price, currency.exact(self.compare_at) if self.compare_at else None)


@dataclass(frozen=True, slots=True)
class Markdown:
    """Kept for as long as a product shows a price that we wrote."""

    regular: Label
    written: Label


@dataclass(frozen=True, slots=True)
class Offer:
    """A product's line in a running sale."""

    sale_id: int
    before: Decimal
    after: Decimal
    was: Decimal | None
    """The compare-at price to show."""


@dataclass(frozen=True, slots=True)
class Reconciled:
    label: Label
    markdown: Markdown | None
    leaves: list[int]
    """The sales that the product drops out of, because the merchant has set a price of their own."""


def reconcile(live: Label, markdown: Markdown | None, offers: Sequence[Offer]) -> Reconciled:
    regular = live
    if markdown is not None:
        # Field by field: whatever differs from our last write is the merchant's own, and stays.
        regular = Label(
            markdown.regular.price if live.price == markdown.written.price else live.price,
            markdown.regular.compare_at if live.compare_at == markdown.written.compare_at else live.compare_at,
        )
        if live.price != markdown.written.price:
            return Reconciled(regular, None, [offer.sale_id for offer in offers])
    leaves = [offer.sale_id for offer in offers if offer.before != regular.price]
    holding = [offer for offer in offers if offer.before == regular.price]
    if not holding:
        return Reconciled(regular, None, leaves)
    best = min(holding, key=lambda offer: offer.after)
    due = Label(best.after, best.was if best.was and best.was > best.after else None)
    return Reconciled(due, Markdown(regular, due), leaves)
