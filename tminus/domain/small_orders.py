"""An everyday order that is too small for its supplier, and can wait for the next round."""

from decimal import Decimal

from tminus.domain import words
from tminus.domain.money import Currency
from tminus.domain.orders import PurchaseOrder
from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Draft

NEGLIGIBLE = 0.001
"""Margin that is not worth a decision, as a share of what the store takes in a week."""


def why_it_waits(outlook: Outlook, draft: Draft[PurchaseOrder]) -> str | None:
    """It never waits with an empty shelf and nothing on the way, so it cannot wait for ever."""
    order, currency = draft.change, outlook.store.currency
    if not (order.lines and order.below_minimum) or draft.evidence.warnings:
        return None
    if not all(line.in_stock or line.on_order for line in order.lines):
        return None
    at_stake = sum((line.margin_at_stake for line in order.lines), Decimal(0))
    takings = 7 * outlook.forecaster.rate @ [float(product.price or 0) for product in outlook.products]
    if float(at_stake) > NEGLIGIBLE * takings:
        return None
    theirs = Currency(order.currency, currency.locale)
    return (
        f"The order for {order.supplier} waits for the next restock: at {theirs.show(order.goods)} it is "
        f"{theirs.show(order.below_minimum)} below their minimum. Waiting risks about "
        f"{currency.show(currency.round(at_stake))} of margin, on {words.some([line.sku for line in order.lines])}."
    )
