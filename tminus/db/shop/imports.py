"""Writing imported listings, delivery methods, policies and shop rules."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from tminus.db.database import Tx
from tminus.db.shop import terms
from tminus.db.staging import Written
from tminus.domain.refusal import Refusal
from tminus.domain.shopping.listing import Listing, Shown
from tminus.domain.shopping.rules import Delivery, Policy, ShopRules
from tminus.domain.shopping.typed import tidied


@contextmanager
def _in_row(row: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"row {row}: {refusal}") from None


def listings(tx: Tx, frame: pl.DataFrame) -> None:
    """The columns of a products file that shoppers see, once its rows are matched to products in `incoming`."""
    if "shown" in frame:
        rows = tx.rows("SELECT product_id, shown::json FROM incoming")
        terms.set_shown(tx, {key: Shown(**shown) for key, shown in rows})
    names = [name for name in Listing.model_fields if name in frame]
    # Many files call their column of titles "description", and must not overwrite the real ones.
    if {"title", "description"} <= {*frame.columns} and frame["description"].equals(frame["title"]):
        names.remove("description")
    if not names:
        return
    product_of, typed = dict(tx.rows('SELECT "row", product_id FROM incoming')), {}
    for cells in frame.select("row", *names).iter_rows(named=True):
        with _in_row(row := cells.pop("row")):
            listing = Listing.read(values := tidied(cells))
        values |= {"description": listing.description} if "description" in values else {}
        typed[product_of[row]] = values
    terms.set_listings(tx, typed)


def _rows(tx: Tx, frame: pl.DataFrame, shape: type[Delivery | Policy]) -> Written:
    front, added = terms.get(tx), 0
    for cells in frame.iter_rows(named=True):
        with _in_row(cells.pop("row")):
            added += front.put(shape, tidied(cells))
    terms.save(tx, front)
    return Written(added, len(frame) - added)


def deliveries(tx: Tx, frame: pl.DataFrame) -> Written:
    return _rows(tx, frame, Delivery)


def policies(tx: Tx, frame: pl.DataFrame) -> Written:
    return _rows(tx, frame, Policy)


def rules(tx: Tx, frame: pl.DataFrame) -> Written:
    front = terms.get(tx)
    for row, name, value in frame.select("row", "shop_rule", "value").iter_rows():
        with _in_row(row):
            front.rules |= tidied({"_".join(name.lower().split()): value})
            ShopRules.read(front.rules)
    terms.save(tx, front)
    return Written(0, len(frame))
