"""Shops of different shapes, each added to the tests' shop of four products."""

from datetime import timedelta

import numpy
import polars
from shop import Shop

from benchmarks.gift_shop import FILES

VARIANTS, SUPPLIERS, DAYS, LINES = 40_000, 60, 760, 200_000
LOCATIONS = ("Shop", "Depot", "Outlet", "Market")
_SIZES, _COLOURS = ("XS", "S", "M", "L", "XL"), ("Black", "White", "Navy", "Sand")
_KINDS = ("shirt", "coat", "dress", "scarf", "boot", "sock", "belt", "skirt")


def gifts(shop: Shop) -> None:
    """Moved on by whole weeks, from its own Black Friday to the tests'."""
    *others, sales = (polars.read_csv(path, infer_schema=False) for path in FILES)
    moved = sales.with_columns(polars.col("InvoiceDate").str.to_datetime() + timedelta(weeks=835))
    shop.load(*(each.write_csv(datetime_format="%F %T") for each in (*others, moved)))


def wide(shop: Shop) -> None:
    """Generated clothes in sizes and colours, at four locations. Most variants sell once or twice a year."""
    chance, numbers = numpy.random.default_rng(0), numpy.arange(VARIANTS)
    styles, skus = numbers // 20, numpy.array([f"V{number:05}" for number in numbers])
    prices = chance.integers(8, 150, VARIANTS // 20)[styles]
    products = {
        "sku": skus,
        "title": [f"Style {n // 20} {_KINDS[n // 20 % 8]}, {_COLOURS[n // 5 % 4]}, {_SIZES[n % 5]}" for n in numbers],
        "price": prices,
        "cost": (prices * 0.4).round(2),
        "supplier": [f"Maker {style % SUPPLIERS}" for style in styles],
        "tags": [f"{_KINDS[style % 8]},line {style % 200}" for style in styles],
    }
    stock = {
        "sku": numpy.repeat(skus, len(LOCATIONS)),
        "location": LOCATIONS * VARIANTS,
        "on_hand": chance.poisson(2, VARIANTS * len(LOCATIONS)),
    }
    appeal = chance.lognormal(0, 1.5, VARIANTS)
    sold, orders = chance.choice(VARIANTS, LINES, p=appeal / appeal.sum()), numpy.arange(LINES) // 2
    sales = {
        "date": numpy.datetime64("2027-12-31") - DAYS + orders * 2 * DAYS // LINES,
        "sku": skus[sold],
        "quantity": 1 + chance.poisson(0.1, LINES),
        "unit_price": prices[sold],
        "order_id": orders,
        "customer": [f"buyer{order % 20_000}@example.com" for order in orders],
    }
    customers = {"email": [f"buyer{number}@example.com" for number in range(20_000)], "accepts_marketing": "yes"}
    shop.set(main_location=LOCATIONS[0])
    shop.load(*(polars.DataFrame(each).write_csv() for each in (products, stock, customers, sales)))


SHAPES = {"tiny": lambda shop: None, "gifts": gifts, "wide": wide}
