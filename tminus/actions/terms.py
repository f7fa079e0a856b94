"""Editing products and suppliers, one by one or in bulk."""

from collections.abc import Iterator, Mapping
from typing import Literal

from tminus.actions.decisions import Decided
from tminus.actions.forms import Filled, submit, submit_together
from tminus.app import App
from tminus.db import terms
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.db.terms import Search
from tminus.domain.refusal import NotFound, Refusal
from tminus.tools.stock_count import AdjustStock, draft_count
from tminus.tools.terms import Edit, EditTerms, TermsChange, read_edit


def _change(edits: list[Edit]) -> tuple[TermsChange, None]:
    if not (edits := [edit for edit in edits if edit.ids and edit.values]):
        raise Refusal("Nothing was changed: no row was found, or no value given.")
    return TermsChange(edits=edits), None


def edit_rows(
    app: App, who: Visitor, table: Literal["products", "suppliers"], rows: Mapping[int, Mapping[str, str]]
) -> Decided:
    """A product's `on_hand` is a stock count."""
    counts = {f"#{key}": row["on_hand"] for key, row in rows.items() if table == "products" and "on_hand" in row}
    cells = {key: {name: row[name] for name in row if not (counts and name == "on_hand")} for key, row in rows.items()}

    def fill_in(tx: Tx) -> Iterator[Filled]:
        names = terms.names(tx, table, list(rows))
        if unknown := rows.keys() - names.keys():
            raise NotFound(f"No {table.removesuffix('s')} has the id {min(unknown)}, so nothing was changed.")
        if any(cells.values()) or not counts:
            yield EditTerms(), *_change([read_edit(table, [key], cells[key], of=name) for key, name in names.items()])
        if counts:
            yield AdjustStock(), draft_count(tx, counts), None

    return submit_together(app, who, fill_in)


def edit_products(app: App, who: Visitor, search: Search, typed: Mapping[str, str]) -> Decided:
    """Every product that the search finds."""
    return submit(
        app, who, EditTerms(), lambda tx: _change([read_edit("products", terms.product_ids(tx, search), typed)])
    )


def edit_suppliers(app: App, who: Visitor, text: str, typed: Mapping[str, str]) -> Decided:
    def fill_in(tx: Tx) -> tuple[TermsChange, None]:
        return _change([read_edit("suppliers", [each.id for each in terms.suppliers(tx, text)], typed)])

    return submit(app, who, EditTerms(), fill_in)
