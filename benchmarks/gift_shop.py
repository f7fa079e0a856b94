"""The public gift-shop data, at its own size or a multiple of it, in a scratch store."""

import gzip
import os
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars

from benchmarks.timing import apart
from tminus.actions.imports import import_files
from tminus.actions.stores import create_store
from tminus.app import App, open_app
from tminus.config import Config
from tminus.db import stores
from tminus.db.credentials import Visitor

SHARED = Path(__file__).parents[2] / "shared"
FOLDER = SHARED / "data" / "gift-shop"
FILES = [FOLDER / name for name in ("products.csv", "suppliers.csv", "customers.csv", "order_lines.csv.gz")]
_OWN_TO_A_COPY = ("sku", "customer", "email", "Invoice", "StockCode", "Customer ID")


@contextmanager
def scratch_app() -> Iterator[App]:
    with tempfile.TemporaryDirectory() as home, open_app(Config(home=Path(home), database_url=None)) as app:
        yield app


def new_store(app: App, now: str = "2011-10-15", files: list[Path] | None = None) -> Visitor:
    who = Visitor(create_store(app, uuid.uuid4().hex, "GBP", "Europe/London", now), "benchmark")
    if files:
        import_files(app, who, files)
    return who


def made_once(make: Callable[[Path, int], None], size: int) -> Path:
    """The folder that `make` has filled, in this run or in an earlier one with the same BENCH_FOLDER."""
    folder = Path(os.environ["BENCH_FOLDER"], f"{make.__name__}{size}")
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=folder.parent))
        apart(make, unfinished, size)
        unfinished.rename(folder)
    return folder


def _packed(path: Path) -> str:
    return f"{path.name.removesuffix('.gz')}.gz"


def _copies(folder: Path, size: int) -> None:
    """Each copy has products, customers and orders of its own, and the same suppliers."""
    for path in FILES:
        rows = polars.read_csv(path, infer_schema=False)
        own = polars.col(set(_OWN_TO_A_COPY) & set(rows.columns))
        with gzip.open(folder / _packed(path), "wb", 1) as file:
            file.write(rows.write_csv().encode())
            for number in range(1, 1 if path.stem == "suppliers" else size):
                # A cancelled order's number must keep its first letter.
                marked = rows.with_columns(own.str.replace("^(C?)(.)", f"${{1}}{number}00${{2}}"))
                file.write(marked.write_csv(include_header=False).encode())


def gift_files(size: int) -> list[Path]:
    return FILES if size == 1 else [made_once(_copies, size) / _packed(path) for path in FILES]


def _imported(home: Path, size: int) -> None:
    with open_app(Config(home=home, database_url=None)) as app:
        new_store(app, "2011-11-11T09:00", gift_files(size))
        with app.db.connection() as conn:
            conn.execute("VACUUM ANALYZE")


@contextmanager
def copy_of(home: Path, **options: Any) -> Iterator[App]:
    with tempfile.TemporaryDirectory() as copy:
        subprocess.run(["cp", "-a", f"{home}/.", copy], check=True)
        # Or the first measurement would wait for the copy to reach the disk.
        os.sync()
        with open_app(Config(home=Path(copy), database_url=None), **options) as app:
            yield app


@contextmanager
def gift_store(size: int) -> Iterator[tuple[App, Visitor]]:
    """On Friday 11 November 2011, two weeks before Black Friday."""
    with copy_of(made_once(_imported, size)) as app:
        yield app, Visitor(stores.choose(app.db, None), "benchmark")
