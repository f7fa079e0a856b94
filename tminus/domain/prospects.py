"""What will run out and what will be left over, if nothing more is ordered."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from tminus.domain.catalogue import Product
from tminus.domain.outlook import Outlook


@dataclass(frozen=True, slots=True)
class Prospect:
    """From today to the end of the outlook. A bundle's demand counts towards its parts."""

    product: Product
    runs_out_on: date | None
    in_stock: int
    arriving: int
    demand: int
    short: int
    """Units that are wanted while the shelf is empty."""
    left: int


def prospects(outlook: Outlook) -> list[Prospect]:
    """For each product that is sold and whose stock is tracked."""
    stock, short = outlook.stock, np.zeros(len(outlook.stock))
    first_short = np.full(len(stock), -1)
    for column in range(outlook.demand.shape[1]):
        stock = stock + outlook.incoming[:, column] - outlook.demand[:, column]
        short, stock = short - np.minimum(stock, 0), np.maximum(stock, 0)
        first_short[(first_short < 0) & (short > 0.5)] = column
    figures = (outlook.stock, outlook.incoming.sum(axis=1), outlook.demand.sum(axis=1), short, stock)
    whole, days = np.column_stack(figures).round().astype(int).tolist(), first_short.tolist()
    return [
        Prospect(product, outlook.today + timedelta(days[row]) if days[row] >= 0 else None, *whole[row])
        for row, product in enumerate(outlook.products)
        if product.on_hand is not None and not outlook.aside[row] and row not in outlook.parts
    ]
