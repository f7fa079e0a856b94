"""From a table's text to checked values, in the spelling that Postgres reads. Each distinct cell is read once."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from decimal import Decimal

import polars as pl
from babel.numbers import is_currency

from tminus.connectors.files.dates import DateOrder, Dates
from tminus.connectors.files.layouts import Column
from tminus.connectors.files.numbers import Numbers
from tminus.connectors.files.table import Table
from tminus.connectors.spreadsheet import FORMULA_STARTS
from tminus.domain import words
from tminus.domain.catalogue import name_key
from tminus.domain.money import LARGEST_AMOUNT
from tminus.domain.orders import LARGEST_QUANTITY
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store

_NUMERIC = ("price", "amount", "signed_amount", "foreign_amount", "rate", "count", "signed_count", "measure", "days")
_NOT_KNOWN = {"n/a", "na", "null", "none", "nan", "-", "–", "—", "unknown"}
_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "subscribed"), "true"),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "unsubscribed"), "false"),
}
_LONGEST_CODE, _LONGEST_TEXT, _LONGEST_LEAD_DAYS = 600, 10_000, 365
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
KEYED = ("sku", "supplier", "vendor", "location")
_AT_ONCE = 100_000


class _Reader:
    """One method per kind of cell. Each raises `ValueError` with the rest of a sentence about the cell."""

    def __init__(self, table: Table, store: Store, order: DateOrder | None) -> None:
        self.distinct = {column: table.cells[column.name].unique(maintain_order=True) for column in table.headers}
        numeric = (cell for column, cells in self.distinct.items() if column.cell in _NUMERIC for cell in cells)
        dated = (cell for column, cells in self.distinct.items() if column.cell == "date" for cell in cells)
        self.numbers = Numbers(numeric, table.delimiter, store.currency)
        self.dates = Dates(dated, order, store.zone)
        self.money = store.currency

    def read(self, column: Column, cell: str) -> str | None:
        text = words.plain(cell)
        if column.unknown and text.casefold() in column.unknown:
            return None
        if column.cell in ("code", "serial") and "E+" in text and _ROUNDED.fullmatch(text):
            if column.name in ("customer", "supplier_sku"):
                return None
            raise ValueError("is a long number that a spreadsheet has rounded. Use the file as it was exported")
        if text and (column.cell in ("text", "prose", "code", "tags") or text.casefold() not in _NOT_KNOWN):
            method: Callable[[str], str] = getattr(self, column.cell)
            return method(text)
        if column.required and not column.may_be_empty:
            raise ValueError("is empty, and every row needs one")
        return None

    def text(self, cell: str) -> str:
        if len(cell) > _LONGEST_TEXT:
            raise ValueError(f"is longer than {_LONGEST_TEXT:,} characters")
        return self.prose(cell)

    def prose(self, cell: str) -> str:
        """Without the apostrophe that keeps a spreadsheet from running it."""
        return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell

    def code(self, cell: str) -> str:
        code = " ".join(cell.removeprefix("'").split())
        if not 0 < len(code) <= _LONGEST_CODE:
            raise ValueError(f"does not have 1 to {_LONGEST_CODE} characters")
        return code

    def serial(self, cell: str) -> str:
        """A code that a platform counts up, and a spreadsheet may have formatted as a number."""
        code = self.code(cell)
        formatted = re.fullmatch(r"(\d+)[.,]0{1,2}|(\d{1,3}(?:[., ]\d{3})+)", code)
        return re.sub(r"\D", "", formatted[1] or formatted[2]) if formatted else code

    def switch(self, cell: str) -> str:
        """On as 1, and off as any other number."""
        return _YES_NO.get(cell.lower()) or ("true" if Decimal(self.measure(cell)) == 1 else "false")

    def tags(self, cell: str) -> str:
        return ",".join(
            dict.fromkeys(tag for part in re.split("[,;]", self.text(cell)) if (tag := part.strip().lower()))
        )

    def status(self, cell: str) -> str:
        if cell.lower() not in ("active", "discontinued", "draft", "archived"):
            raise ValueError("is not active, discontinued, draft or archived")
        return cell.lower()

    def type(self, cell: str) -> str:
        """Shops fill a column of this name with their own categories, all of which are products."""
        name = re.sub(r"[\W_]+", " ", cell.lower()).removesuffix("s").replace("giftcard", "gift card")
        return name if name in ("gift card", "fee") else "product"

    def parts(self, cell: str) -> str:
        held: Counter[str] = Counter()
        for part in filter(str.strip, re.split("[,;]", cell)):
            found = re.fullmatch(r"\s*(?:(\d{1,4}) ?[x×*] )?(.*?)(?: [x×*] ?(\d{1,4}))?\s*", part, re.S)
            if found is None or not (quantity := int(found[1] or found[3] or 1)):
                raise ValueError('is not a list of parts like "MUG x 2; TEA x 1"')
            held[name_key(self.code(found[2]))] += quantity
        return json.dumps(held)

    def currency(self, cell: str) -> str:
        if not is_currency(cell.upper()):
            raise ValueError("is not a currency's three-letter code")
        return cell.upper()

    def email(self, cell: str) -> str:
        if not words.is_address(cell):
            raise ValueError("is not an email address")
        return cell.lower()

    def yes_no(self, cell: str) -> str:
        if cell.lower() not in _YES_NO:
            raise ValueError("is not yes or no")
        return _YES_NO[cell.lower()]

    def date(self, cell: str) -> str:
        return self.dates.read(cell).isoformat()

    def _number(self, cell: str, most: Decimal | int, signed: bool) -> Decimal:
        value = self.numbers.read(cell.removeprefix("'"))
        if value < 0 and not signed:
            raise ValueError("is negative")
        if abs(value) > most:
            raise ValueError(f"is past the limit of {most:,}")
        # Spreadsheets leave binary noise, as in 2.5500000000000003.
        return round(value, 6)

    def signed_amount(self, cell: str, signed: bool = True) -> str:
        return f"{self.money.exact(self._number(cell, LARGEST_AMOUNT, signed)):f}"

    def amount(self, cell: str) -> str:
        return self.signed_amount(cell, signed=False)

    def foreign_amount(self, cell: str) -> str:
        """In the supplier's currency, whichever that is."""
        return self.amount("".join(char for char in cell if unicodedata.category(char) != "Sc"))

    def rate(self, cell: str) -> str:
        if not (rate := self._number(cell, 10**6, signed=False)):
            raise ValueError("is not an exchange rate above zero")
        return f"{rate.normalize():f}"

    def price(self, cell: str) -> str:
        amount = self.amount(cell)
        if self.money.round(Decimal(amount)) != Decimal(amount):
            raise ValueError(f"has more decimals than a price in {self.money.code} can")
        return amount

    def signed_count(self, cell: str, signed: bool = True, most: int = LARGEST_QUANTITY) -> str:
        value = self._number(cell, most, signed)
        if value % 1:
            raise ValueError("is not a whole number")
        return str(int(value))

    def measure(self, cell: str) -> str:
        """A quantity that may have a fraction, as goods sold by weight do."""
        return f"{self._number(cell, LARGEST_QUANTITY, signed=True):f}"

    def count(self, cell: str) -> str:
        return self.signed_count(cell, signed=False)

    def days(self, cell: str) -> str:
        return self.signed_count(re.sub(r"(?i)\s*days?$", "", cell), signed=False, most=_LONGEST_LEAD_DAYS)


def read_cells(table: Table, store: Store, order: DateOrder | None) -> pl.DataFrame:
    """The table's values, with a `_key` column beside those that name something."""
    reader, columns = _Reader(table, store, order), [table.cells["row"]]
    for column, cells in reader.distinct.items():
        values = pl.Series(column.name, dtype=pl.String)
        faults: dict[str, str] = {}
        for start in range(0, len(cells), _AT_ONCE):
            some = []
            for cell in cells.slice(start, _AT_ONCE).to_list():
                try:
                    some.append(reader.read(column, cell))
                except ValueError as error:
                    faults[cell] = str(error)
            values.append(pl.Series(some, dtype=pl.String))
        if faults:
            raise _refusal(table, column, faults)
        places = (
            table.cells[column.name]
            .to_physical()
            .replace_strict(
                cells.to_physical(), pl.int_range(len(cells), dtype=pl.UInt32, eager=True), return_dtype=pl.UInt32
            )
        )
        columns.append(values.rechunk().gather(places))
        if column.name in KEYED:
            keys = pl.Series(f"{column.name}_key", [value and name_key(value) for value in values], pl.String)
            columns.append(keys.gather(places))
    return pl.DataFrame(columns)


def _refusal(table: Table, column: Column, faults: dict[str, str]) -> Refusal:
    rows = table.cells.filter(table.cells[column.name].cast(pl.String).is_in(list(faults)))
    row, cell = rows.select("row", column.name).row(0)
    shown = f'"{words.one_line(cell)[:60]}"' if cell.strip() else "the cell"
    others = f" ({words.count(len(rows) - 1, 'more row')} to mend in this column.)" if len(rows) > 1 else ""
    return Refusal(f'row {row}, column "{table.headers[column]}": {shown} {faults[cell]}.{others}')
