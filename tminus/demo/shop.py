"""A generated homeware shop: its products, suppliers, customers, and sales before and after a given day."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import numpy as np

from tminus.connectors import spreadsheet

PAST_DAYS, FUTURE_DAYS, CUSTOMERS = 450, 120, 2400

SUPPLIERS = (
    ("Kiln Lane Pottery", "orders@kiln-lane.example", 17, 500),
    ("Northloom Textiles", "orders@northloom.example", 7, 250),
    ("Wick and Wax", "orders@wick-and-wax.example", 5, 100),
    ("Fold Paper Goods", "orders@fold-paper.example", 3, 0),
)


@dataclass(frozen=True)
class _Range:
    tag: str
    supplier: int
    pack_size: int
    styles: tuple[str, ...]
    prices: dict[str, int]


_RANGES = (
    _Range("kitchen", 0, 6, ("Speckled", "Ink blue", "Moss", "Chalk", "Ember", "Tide"),
           {"mug": 16, "egg cup": 11, "pasta bowl": 22, "side plate": 15, "jug": 34, "vase": 28, "teapot": 48}),
    _Range("textiles", 1, 4, ("Oat", "Slate", "Ochre", "Striped", "Forest"),
           {"linen tea towel": 12, "apron": 32, "wool throw": 85, "cushion": 38, "table runner": 29, "oven glove": 18}),
    _Range("candles", 2, 12, ("Fig", "Cedar", "Sea salt", "Bergamot", "Woodsmoke", "Rosemary"),
           {"candle": 24, "travel candle": 12, "diffuser": 30, "tea lights": 9}),
    _Range("stationery", 3, 10, ("Fern", "Marbled", "Grid", "Heron", "Harbour", "Plain"),
           {"notebook": 10, "card set": 8, "weekly planner": 14, "gift wrap": 4}),
)  # fmt: skip


def files(today: date, sale_days: list[date]) -> dict[str, str]:
    """CSV files by name. Sales rise on `sale_days`, and did so a year before."""
    random = np.random.default_rng(14)
    days = [today + timedelta(offset) for offset in range(-PAST_DAYS, FUTURE_DAYS)]
    busy = {day - timedelta(back) for day in sale_days for back in (0, 364)}
    shape = np.array([_trade(day) * (1.5 if day in busy else 1) for day in days])
    products, sales = [], []
    for sku, title, price, goods in _catalogue():
        rate = float(random.lognormal(0, 0.8)) * (18 / price) ** 0.6
        thin_margin = random.random() < 0.08
        cost = round(price * Decimal(random.uniform(0.61, 0.68) if thin_margin else random.uniform(0.3, 0.52)), 2)
        on_hand = round(rate * shape[PAST_DAYS : PAST_DAYS + 30].mean() * random.uniform(18, 75)) + 2
        supplier = SUPPLIERS[goods.supplier][0]
        products.append((sku, title, price, cost, on_hand, supplier, goods.pack_size, goods.pack_size, goods.tag))
        sold = random.poisson(rate * shape)
        sales += [(days[index], sku, int(sold[index]), price) for index in np.flatnonzero(sold)]
    customers = [
        (f"shopper{number}@example.com", "no" if number % 6 == 0 else "yes") for number in range(1, CUSTOMERS + 1)
    ]
    product_columns = (
        "sku",
        "title",
        "price",
        "cost",
        "on_hand",
        "supplier",
        "pack_size",
        "min_order_qty",
        "tags",
    )
    return {
        "suppliers.csv": spreadsheet.text(("supplier", "email", "lead_time_days", "min_order_value"), SUPPLIERS),
        "products.csv": spreadsheet.text(product_columns, products),
        "sales.csv": spreadsheet.text(("date", "sku", "quantity", "unit_price"), sales),
        "customers.csv": spreadsheet.text(("email", "accepts_marketing"), customers),
    }


def _catalogue() -> Iterator[tuple[str, str, int, _Range]]:
    for goods in _RANGES:
        for number, (item, style) in enumerate(itertools.product(goods.prices, goods.styles), 101):
            yield f"{goods.tag[:3].upper()}-{number}", f"{style} {item}", goods.prices[item], goods


def _trade(day: date) -> float:
    """Busier at weekends, and in the weeks before Christmas."""
    to_christmas = (date(day.year, 12, 12) - day).days
    return float((1.3 if day.weekday() >= 5 else 0.9) * (1 + 0.9 * np.exp(-((to_christmas / 18) ** 2))))
