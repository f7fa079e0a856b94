"""Importing files: all of them, or nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import polars as pl

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.connectors.files import rows
from tminus.connectors.files.cells import read_cells
from tminus.connectors.files.dates import DateOrder
from tminus.connectors.files.layouts import Kind
from tminus.connectors.files.table import open_text, read_table
from tminus.db import audit, gaps, imports
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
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

    def __str__(self) -> str:
        rows = words.count(self.rows, "row")
        return f"{self.file}: {rows} of {self.kind}, {self.added:,} new and {self.updated:,} known."


@dataclass(frozen=True)
class ImportReport:
    files: list[FileReport]
    missing: list[str]
    """What good plans still need."""


@dataclass(frozen=True)
class _Read:
    path: Path
    kind: Kind
    rows: int
    frame: pl.DataFrame
    notes: list[str]


_WRITERS = {
    "suppliers": imports.suppliers,
    "sales": imports.sales,
    "customers": imports.customers,
    "products": imports.products,
    "stock": imports.stock,
}


def import_files(
    app: App,
    who: Visitor,
    paths: Sequence[Path],
    dates: DateOrder | None = None,
    progress: Callable[[str], None] = lambda _: None,
    sales_calendar: bool = False,
) -> ImportReport:
    calendars = [path for path in paths if path.suffix.lower() == ".ics"]
    with app.db.read(who.store_id) as tx:
        store = tx.store
    tables = []
    for path in (path for path in paths if path not in calendars):
        progress(f"Reading {path.name}")
        with _blaming(path):
            table = read_table(path)
            frame, notes = rows.keep(table.layout.kind, read_cells(table, store, dates))
        tables.append(_Read(path, table.layout.kind, len(table.cells), frame, table.notes + notes))
        del table
    # Products go last, so that approvals and sales wait for as little of a long import as can be.
    tables.sort(key=lambda each: get_args(Kind).index(each.kind))
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.IMPORT)
        reports = []
        for each in tables:
            progress(f"Saving {each.path.name}")
            reports.append(_write(tx, each))
        tx.lock(Lock.WRITES)
        reports += [_calendar(tx, who, path, sales_calendar) for path in calendars]
        imports.refresh_statistics(tx)
        for each, report in zip(tables, reports, strict=False):
            if each.kind == "sales":
                report.notes.extend(_about_sales(tx, each.frame))
        for report in reports:
            audit.record(tx, "imported", f"Imported {report}", actor=who.person)
        data_changed(tx)
        missing = gaps.gaps(tx)
    catch_up(app, who.store_id)
    return ImportReport(reports, missing)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal} Nothing was imported.") from None
    except UnicodeError:
        raise Refusal(f"{path}: it is not text throughout. Save it as CSV in UTF-8. Nothing was imported.") from None


def _write(tx: Tx, read: _Read) -> FileReport:
    with _blaming(read.path), changing_catalogue(tx) if read.kind in ("products", "stock") else nullcontext():
        written = _WRITERS[read.kind](tx, read.frame) if len(read.frame) else imports.Written(0, 0)
    return FileReport(words.one_line(read.path.name), read.kind, read.rows, written.added, written.updated, read.notes)


def _about_sales(tx: Tx, frame: pl.DataFrame) -> list[str]:
    if frame.is_empty():
        return []
    notes = [f"From {frame['date'].min()!s} to {frame['date'].max()!s}."]
    if ahead := int((frame["date"] > tx.today.isoformat()).sum()):
        fate = "They play out as the clock passes them." if tx.store.rehearsal else "Plans ignore them until then."
        notes.append(f"Dated after the store's today: {words.count(ahead, 'row')}. {fate}")
    by_sku = frame["sku_key"].value_counts().sort("count", "sku_key", descending=True)
    unknown = by_sku.filter(~pl.col("sku_key").is_in(gaps.known_skus(tx)))["sku_key"].to_list()
    if unknown:
        notes.append(
            f"Kept, though no product has them yet: {words.count(len(unknown), 'SKU')} ({words.some(unknown)})."
        )
    return notes


def _calendar(tx: Tx, who: Visitor, path: Path, as_sales: bool) -> FileReport:
    from tminus.scheduler.calendars import take_calendar

    with _blaming(path):
        taken = take_calendar(tx, open_text(path).read(), who.person, as_sales)
    return FileReport(
        words.one_line(path.name), "calendar", taken.entries, taken.added, taken.entries - taken.added, taken.notes
    )
