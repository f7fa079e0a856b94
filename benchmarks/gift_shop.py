"""The public gift-shop data, in a scratch store."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tminus.actions.imports import import_files
from tminus.actions.stores import create_store
from tminus.app import App, open_app
from tminus.config import Config
from tminus.db.credentials import Visitor

SHARED = Path(__file__).parents[2] / "shared"
FOLDER = SHARED / "data" / "gift-shop"
ORDER_LINES = FOLDER / "order_lines.csv.gz"
FILES = [FOLDER / "products.csv", FOLDER / "suppliers.csv", FOLDER / "customers.csv", ORDER_LINES]


@contextmanager
def scratch_app() -> Iterator[App]:
    with tempfile.TemporaryDirectory() as home, open_app(Config(home=Path(home), database_url=None)) as app:
        yield app


def new_store(app: App, now: str = "2011-10-15", files: list[Path] | None = None) -> Visitor:
    who = Visitor(create_store(app, uuid.uuid4().hex, "GBP", "Europe/London", now), "benchmark")
    if files:
        import_files(app, who, files)
    return who
