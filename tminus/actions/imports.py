"""Importing files: all of them, or nothing."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import polars as pl

from tminus.actions.catch_up import catch_up
from tminus.actions.import_tables import Choices, blaming, is_calendar, open_tables
from tminus.app import App
from tminus.connectors.files.dates import DateOrder
from tminus.connectors.files.headers import header_hash
from tminus.connectors.files.layouts import Kind
from tminus.connectors.files.reading import Read, read
from tminus.connectors.files.sources import sources, text_of
from tminus.db import (
    audit,
    gaps,
    imports,
    mappings,
    order_imports,
    price_list_imports,
    product_imports,
    services,
    uploads,
)
from tminus.db.credentials import Visitor
from tminus.db.customer_order_imports import save_orders
from tminus.db.database import Lock, Tx
from tminus.db.shop import imports as shop_imports
from tminus.db.staging import Written, in_bulk
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.tools.catalogue_changes import changing_catalogue, data_changed


@dataclass(frozen=True)
class FileReport:
    file: str
    kind: str
    rows: int
    added: int
    updated: int
    notes: list[str]
    first_rows: list[dict[str, str | None]] = field(default_factory=list)
    """As they were understood."""

    def __str__(self) -> str:
        rows = words.count(self.rows, "row")
        return f"{self.file}: {rows} of {self.kind.replace('-', ' ')}, {self.added:,} new and {self.updated:,} known."


@dataclass(frozen=True)
class ImportReport:
    files: list[FileReport]
    missing: list[str]
    """What good plans still need."""
    skipped: list[str]
    """Sheets and archive members that hold no table."""
    preview: bool


_WRITERS: Mapping[Kind, Callable[[Tx, pl.DataFrame], Written]] = {
    "suppliers": imports.suppliers,
    "customers": imports.customers,
    "products": product_imports.products,
    "stock": product_imports.stock,
    "supplier-prices": price_list_imports.prices,
    "purchase-orders": order_imports.purchase_orders,
    "delivery": shop_imports.deliveries,
    "policies": shop_imports.policies,
    "shop-rules": shop_imports.rules,
}


def import_files(
    app: App,
    who: Visitor,
    paths: Sequence[Path],
    dates: DateOrder | None = None,
    progress: Callable[[str], None] = lambda _: None,
    sales_calendar: bool = False,
    choices: Choices | None = None,
    preview: bool = False,
) -> ImportReport:
    """A preview does all that an import does, and then takes it back."""
    tables, skipped = _read(app, who, paths, dates, progress, choices)
    with app.db.write(who.store_id) as tx, tx.conn.transaction(force_rollback=preview):
        tx.lock(Lock.IMPORT)
        reports = []
        for each in tables:
            progress(f"{'Checking' if preview else 'Saving'} {each.name}")
            with blaming(each.name):
                reports.append(_write(tx, each))
        tx.lock(Lock.WRITES)
        reports += [_calendar(tx, who, path, sales_calendar) for path in paths if is_calendar(path)]
        linked = imports.link_lines(tx)
        if not preview:
            imports.refresh_statistics(tx)
        for each, report in zip(tables, reports, strict=False):
            if each.header.layout.kind == "sales":
                report.notes.extend(_about_sales(tx, each.frame, linked))
        for report in reports:
            audit.record(tx, "imported", f"Imported {report}", actor=who.person)
        data_changed(tx)
        missing = gaps.gaps(tx)
    if not preview:
        catch_up(app, who.store_id)
    return ImportReport(reports, missing, skipped, preview)


def _read(
    app: App,
    who: Visitor,
    paths: Sequence[Path],
    dates: DateOrder | None,
    progress: Callable[[str], None],
    choices: Choices | None,
) -> tuple[list[Read], list[str]]:
    with app.db.read(who.store_id) as tx:
        store, today = tx.store, tx.today
    found, skipped = open_tables(app, who, paths, choices)
    tables = []
    for source, header in found:
        progress(f"Reading {source.name}")
        with blaming(source.name):
            table = read(source, header, store, today, dates)
            if table.rows:
                tables.append(table)
            elif source.name in (path.name for path in paths):
                raise Refusal("it has a header but no rows.")
            else:
                skipped.append(source.name)
    if found and not tables:
        with blaming(found[0][0].name):
            raise Refusal("it has a header but no rows.")
    # Products go after sales, so that approvals and running sales wait for as little of a long import as can be.
    return sorted(tables, key=lambda each: get_args(Kind).index(each.header.layout.kind)), skipped


def _write(tx: Tx, read: Read) -> FileReport:
    layout, choice = read.header.layout, read.header.choice
    if choice.kind or choice.columns:
        mappings.remember(tx, header_hash(read.header.cells), layout.kind, choice.columns)
        read.notes.append(f"Read as you chose for this header: as {layout.kind.replace('-', ' ')}.")
    if layout.kind == "sales":
        written = _sales(tx, read)
    elif read.frame.is_empty():
        written = Written(0, 0)
    elif layout.kind in ("suppliers", "customers"):
        written = _WRITERS[layout.kind](tx, read.frame)
    else:
        # Purchase orders are written one by one, each with a few lookups.
        with nullcontext() if layout.kind == "purchase-orders" else in_bulk(tx), changing_catalogue(tx):
            written = _catalogue(tx, read)
    notes = read.notes + written.notes
    return FileReport(read.name, layout.kind, read.rows, written.added, written.updated, notes, read.first_rows())


def _catalogue(tx: Tx, read: Read) -> Written:
    layout = read.header.layout
    if layout.export is None:
        return _WRITERS[layout.kind](tx, read.frame)
    if connected := services.find(tx, "platform"):
        raise Refusal(f"products and stock come from the connection to {connected.name}, not from its exports.")
    if layout.platform and layout.kind == "products":
        uploads.set_platform(tx, layout.platform)
    return product_imports.products(tx, read.frame, "stock export" if layout.kind == "stock" else "product export")


def _sales(tx: Tx, read: Read) -> Written:
    frame, linked = read.frame, imports.link_lines(tx)
    if loose := {key: linked[key] for key in frame["sku_key"].unique() if key in linked}:
        frame = frame.with_columns(pl.col("sku_key").replace(loose))
    voided = imports.void_orders(tx, read.void_orders, read.days)
    written = imports.sales(tx, frame) if len(frame) else Written(0, 0)
    save_orders(tx, read.orders, from_file=True)
    known = min(voided if read.header.layout.export else 0, written.added)
    gone = f"Taken out of the sales imported earlier: {words.count(voided - known, 'line')}."
    return Written(written.added - known, written.updated + known, [gone] if voided > known else [])


def _about_sales(tx: Tx, frame: pl.DataFrame, linked: Mapping[str, str]) -> list[str]:
    if frame.is_empty():
        return []
    units = words.count(int(frame["quantity"].cast(pl.Int64).sum()), "unit")
    notes = [f"From {frame['date'].min()!s} to {frame['date'].max()!s}: {units}."]
    if ahead := int((frame["date"] > tx.today.isoformat()).sum()):
        fate = "They play out as the clock passes them." if tx.store.rehearsal else "Plans ignore them until then."
        notes.append(f"Dated after the store's today: {words.count(ahead, 'row')}. {fate}")
    by_sku = frame["sku_key"].value_counts().sort("count", "sku_key", descending=True)
    unknown = by_sku.filter(~pl.col("sku_key").is_in([*gaps.known_skus(tx), *linked]))["sku_key"].to_list()
    if skus := [key for key in unknown if not key.startswith("?")]:
        notes.append(f"Kept, though no product has them yet: {words.count(len(skus), 'SKU')} ({words.some(skus)}).")
    if names := [key[1:] for key in unknown if key.startswith("?")]:
        notes.append(
            "Kept, though they have no SKU and not exactly one product is called so: "
            f"{words.count(len(names), 'name')} ({words.some(names)})."
        )
    return notes


def _calendar(tx: Tx, who: Visitor, path: Path, as_sales: bool) -> FileReport:
    from tminus.scheduler.calendars import take_calendar

    with blaming(path.name), text_of(sources(path)[0][0]) as text:
        taken = take_calendar(tx, text.read(), who.person, as_sales)
    return FileReport(
        words.one_line(path.name), "calendar", taken.entries, taken.added, taken.entries - taken.added, taken.notes
    )
