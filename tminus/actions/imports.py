"""Importing files: all of them, or nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import polars as pl

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.connectors.files import rows
from tminus.connectors.files.cells import read_cells
from tminus.connectors.files.dates import DateOrder
from tminus.connectors.files.layouts import Kind
from tminus.connectors.files.table import read_table
from tminus.db import audit, events, gaps, imports, product_history, runs, sales
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.refusal import Refusal
from tminus.domain.timetable import next_restock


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
        reports += [_suggest(tx, path) for path in calendars]
        imports.refresh_statistics(tx)
        for each, report in zip(tables, reports, strict=False):
            if each.kind == "sales":
                report.notes.extend(_about_sales(tx, each.frame))
        for report in reports:
            audit.record(tx, "imported", f"Imported {report}", actor=who.person)
        sales.recheck_running(tx)
        product_history.record(tx)
        runs.wake_all(tx)
        runs.create(
            tx, runs.Run(runs.RESTOCK, runs.RESTOCK, None, step="restock", due_at=next_restock(tx.now, tx.store))
        )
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
    if read.kind in ("products", "stock"):
        tx.lock(Lock.WRITES)
    with _blaming(read.path):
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


def _suggest(tx: Tx, path: Path) -> FileReport:
    """A calendar has holidays and bin days too, so its entries start no chain until the merchant picks them."""
    from tminus.connectors.files.ics import read_calendar

    with _blaming(path):
        entries = read_calendar(path, tx.today, tx.store.zone)
    added, notes = (
        0,
        ["Entries are suggestions. Pick those that are sales on the calendar, or with `tminus event pick`."],
    )
    for entry in entries:
        old = events.from_calendar(tx, entry.uid)
        blank = Event(
            new_id("e"),
            entry.name,
            entry.first_day,
            entry.last_day,
            tx.store.settings.usual_discount,
            status="suggested",
        )
        if old is None or old.status == "suggested":
            added += old is None
            events.save(tx, replace(blank, id=old.id) if old else blank, entry.uid)
        elif old.status == "planned" and old.dates != blank.dates:
            notes.append(
                f"{old.name} ({old.id}) is planned for {old.dates}, but the file says {blank.dates}. It was not moved."
            )
    return FileReport(words.one_line(path.name), "calendar", len(entries), added, len(entries) - added, notes)
