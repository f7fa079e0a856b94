"""The one reader: from a table's header and text to rows in T-Minus's own columns."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from tminus.connectors.files import deliveries, rows
from tminus.connectors.files.cells import KEYED, read_cells
from tminus.connectors.files.dates import DateOrder
from tminus.connectors.files.headers import Header, check
from tminus.connectors.files.layouts import OWN
from tminus.connectors.files.shaping import NOTHING, Reading
from tminus.connectors.files.sources import Source
from tminus.connectors.files.table import read_table
from tminus.domain import words
from tminus.domain.catalogue import name_key
from tminus.domain.store import Store

_SHOWN_ROWS = 5


@dataclass(frozen=True)
class Read:
    name: str
    header: Header
    rows: int
    frame: pl.DataFrame
    void_orders: pl.Series
    """Orders whose stored lines no longer count."""
    days: tuple[str, str] | None
    """The days to which that is limited."""
    notes: list[str]
    orders: pl.DataFrame
    """Customers' orders, cancelled ones too."""

    def first_rows(self) -> list[dict[str, str | None]]:
        own = (column.name for kind in (self.header.layout.kind, "products") for column in OWN[kind].columns)
        return self.frame.head(_SHOWN_ROWS).select(name for name in dict.fromkeys(own) if name in self.frame).to_dicts()


def read(source: Source, header: Header, store: Store, today: date, order: DateOrder | None) -> Read:
    check(header, source.name)
    layout, table = header.layout, read_table(source, header)
    reading = Reading(source.name, store, today, {column.name for column in table.headers}, table.notes)
    frame = read_cells(table, store, order)
    del table
    count = len(frame)
    if layout.shape:
        reading.notes.insert(0, f"Read as {layout.export}.")
        names = [column.name for column in layout.columns if not column.each]
        names += [f"{name}_key" for name in names if name in KEYED]
        frame = layout.shape(frame.with_columns(NOTHING.alias(name) for name in names if name not in frame), reading)
    supplier = words.one_line(header.choice.supplier or "")
    if supplier and layout.kind in ("supplier-prices", "purchase-orders"):
        frame = frame.with_columns(supplier=pl.lit(supplier), supplier_key=pl.lit(name_key(supplier)))
    # An export with statuses has whole orders, so it replaces them whole: a line may have been taken off one.
    whole = layout.shape is not None and layout.kind == "sales" and "status" in frame
    days = (str(frame["date"].min()), str(frame["date"].max())) if whole and len(frame) else None
    void = frame["order_id"].unique() if whole else rows.void_orders(frame)
    frame = deliveries.with_buyers(frame)
    orders = deliveries.orders_in(frame, reading) if layout.kind == "sales" else pl.DataFrame()
    return Read(source.name, header, count, rows.keep(layout.kind, frame, reading), void, days, reading.notes, orders)
