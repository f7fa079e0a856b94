"""Price and stock files for a platform's own importer, for a store that works from files.

Cells are written exactly as the platform exported them. An apostrophe in front of a title or an option would keep a
spreadsheet from reading it as a formula, but would rename the product or replace the variant.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tminus.domain import words
from tminus.domain.catalogue import FilePlatform, PlatformRow
from tminus.domain.refusal import Refusal

_Cells = dict[str, str]


def group_of(platform: FilePlatform, row: PlatformRow) -> str | None:
    """A file that holds this row must hold every row of the same group. `None` if the platform cannot find the row.

    Shopify replaces a product's variants with those in the file, and Square reads an item's variations together.
    """
    keys = row.platform_keys
    if platform == "woocommerce":
        return keys.get("id") or (f"sku {row.sku}" if row.sku else None)
    return keys.get("handle" if platform == "shopify" else "item")


def price_file(platform: FilePlatform, rows: Sequence[PlatformRow]) -> str:
    _check(platform, rows)
    if unpriced := [row.title for row in rows if row.price is None and platform == "shopify"]:
        raise Refusal(f"Shopify would sell {words.some(unpriced)} for nothing. Import its product export first.")
    if platform == "shopify":
        return _csv(
            [
                cells | {"Variant Price": _text(row.price), "Variant Compare At Price": _text(row.compare_at)}
                for row, cells in _shopify(rows)
            ]
        )
    if platform == "woocommerce":
        return _csv([_woocommerce(row) | _woocommerce_prices(row) for row in rows])
    return _csv([_square(row) | {"Price": _text(row.price) or "variable"} for row in _by_item(rows)])


def stock_file(platform: FilePlatform, rows: Sequence[PlatformRow]) -> str:
    _check(platform, rows)
    counted = [row for row in rows if row.on_hand is not None]
    if platform == "woocommerce":
        # An empty cell would turn stock tracking off.
        return _csv([_woocommerce(row) | {"Stock": _text(row.on_hand)} for row in counted])
    places = {row.platform_keys.get("location") for row in counted}
    if "" in places or len(places - {None}) > 1 or (platform == "square" and places == {None}):
        raise Refusal(
            "It is not known which location this stock is at. "
            "Say which one sells, with tminus settings main_location=NAME, and import the stock again."
        )
    place = next(filter(None, places), None)
    if platform == "square":
        return _csv([_square(row) | {f"New Quantity {place}": _text(row.on_hand)} for row in _by_item(rows)])
    if place is None:
        # Only a shop with one location has its stock in the product export.
        return _csv([cells | {"Variant Inventory Qty": _text(row.on_hand)} for row, cells in _shopify(rows)])
    # A column named after the location sets what is available there, which is what T-Minus counts.
    return _csv([cells | {place: _text(row.on_hand)} for row, cells in _shopify(counted, "SKU")])


def _check(platform: FilePlatform, rows: Sequence[PlatformRow]) -> None:
    if lost := [row.sku or row.title for row in rows if group_of(platform, row) is None]:
        raise Refusal(f"The platform's product export did not have {words.some(lost)}. Import a new one.")


def _shopify(rows: Sequence[PlatformRow], sku_header: str = "Variant SKU") -> Iterator[tuple[PlatformRow, _Cells]]:
    """In Shopify's own order. In a product file, only a product's first row names it and its options."""
    last = None
    for row in sorted(rows, key=lambda row: (row.platform_keys["handle"], int(row.platform_keys.get("position", 0)))):
        keys = row.platform_keys
        names = keys if keys["handle"] != last or sku_header == "SKU" else {}
        cells = {"Handle": keys["handle"], "Title": names.get("product", "")}
        for number in "123":
            cells[f"Option{number} Name"] = names.get(f"option{number}_name", "")
            cells[f"Option{number} Value"] = keys.get(f"option{number}", "")
        yield row, cells | {sku_header: row.sku}
        last = keys["handle"]


def _woocommerce(row: PlatformRow) -> _Cells:
    return {"ID": row.platform_keys.get("id", ""), "SKU": row.sku}


def _woocommerce_prices(row: PlatformRow) -> _Cells:
    """Back at the exported price, a sale that the merchant had scheduled there comes back with its dates."""
    keys = row.platform_keys
    if "price" in keys and Decimal(keys["price"]) == row.price and ("sale_starts" in keys or "sale_ends" in keys):
        values = [keys.get(name, "") for name in ("regular_price", "sale_price", "sale_starts", "sale_ends")]
    elif row.price is not None and row.compare_at is not None and row.compare_at > row.price:
        values = [_text(row.compare_at), _text(row.price), "", ""]
    else:
        values = [_text(row.price), "", "", ""]
    headers = ("Regular price", "Sale price", "Date sale price starts", "Date sale price ends")
    return dict(zip(headers, values, strict=True))


def _by_item(rows: Sequence[PlatformRow]) -> list[PlatformRow]:
    return sorted(rows, key=lambda row: row.platform_keys["item"])


def _square(row: PlatformRow) -> _Cells:
    keys = row.platform_keys
    return {
        "Token": keys.get("token", ""),
        "Item Name": keys["item"],
        "Variation Name": keys.get("variation", ""),
        "SKU": row.sku,
        "Description": keys.get("description", ""),
        **{name.removeprefix("kept:"): keys[name] for name in sorted(keys) if name.startswith("kept:")},
    }


def _text(number: Decimal | int | None) -> str:
    return "" if number is None else f"{Decimal(number):f}"


def _csv(rows: Sequence[_Cells]) -> str:
    if not rows:
        raise Refusal("There is nothing to put in the file.")
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()
