"""Searching and editing products and suppliers."""

from collections.abc import Mapping
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import terms as actions
from tminus.db import terms
from tminus.db.terms import Lacking, Search
from tminus.web.access import Visit, needs
from tminus.web.forms import Fields, Skip, after
from tminus.web.render import PAGE, done, page

router = APIRouter()


@router.get("/products")
def products(visit: Visit, q: str = "", supplier: str = "", lacking: Lacking = "", skip: Skip = 0) -> Response:
    search = Search(q.strip(), supplier, lacking)
    with visit.read() as tx:
        found, names = terms.products(tx, search, skip, PAGE + 1), [each.name for each in terms.suppliers(tx)]
        return page(visit, tx, "products", products=found, search=search, skip=skip, suppliers=names)


@router.post("/products/all")
@needs("decide")
def edit_found_products(
    visit: Visit, fields: Fields, q: str = "", supplier: str = "", lacking: Lacking = ""
) -> Response:
    return after(visit, actions.edit_products(visit.app, visit.who, Search(q, supplier, lacking), _given(fields)), None)


@router.get("/suppliers")
def suppliers(visit: Visit, q: str = "", skip: Skip = 0) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "suppliers", suppliers=terms.suppliers(tx, q.strip()), q=q.strip(), skip=skip)


@router.post("/suppliers/all")
@needs("decide")
def edit_found_suppliers(visit: Visit, fields: Fields, q: str = "") -> Response:
    return after(visit, actions.edit_suppliers(visit.app, visit.who, q, _given(fields)), None)


@router.post("/rows/{table}")
@needs("decide")
def edit_rows(visit: Visit, table: Literal["products", "suppliers"], fields: Fields) -> Response:
    """Each cell comes as `id.column`, beside `was.id.column`, so that only what was typed over is written."""
    rows: dict[int, dict[str, str]] = {}
    for name, value in fields.items():
        key, _, column = name.partition(".")
        if key.isdecimal() and len(key) < 18 and value != fields.get(f"was.{name}"):
            rows.setdefault(int(key), {})[column] = value
    if not rows:
        return done(visit.request, None, "Nothing had changed.")
    return after(visit, actions.edit_rows(visit.app, visit.who, table, rows), None)


def _given(fields: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value.strip()}
