from typing import Annotated, Literal, get_args

from fastapi.responses import Response
from pydantic import Field

from tminus.actions import terms as term_actions
from tminus.actions import uploads
from tminus.actions.checks import Check, Part, check
from tminus.actions.customers import suppress_address
from tminus.actions.decisions import Decided
from tminus.db import audiences, terms
from tminus.db.terms import Lacking, Search
from tminus.domain.catalogue import Supplier
from tminus.tools.uploads import get_price_file, get_stock_file
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, as_download, new_router, read
from tminus.web.forms import Skip

router = new_router("set-up")

Cell = Annotated[str, Field(coerce_numbers_to_str=True)]


class Confirmation(Arguments):
    version: str
    """That of `upload` in the store's status."""


class Suppression(Arguments):
    address: str
    remove: bool = False


@router.post("/checks", response_model=list[Check])
def run_checks(visit: Visit) -> Response:
    """Contacts the platform, the mail server and the model, and sends no mail."""
    return answer(visit, [check(visit.app, visit.who.store_id, part) for part in get_args(Part)])


@router.get("/products", response_model=list[terms.ProductRow])
def list_products(
    visit: Visit, q: str = "", supplier: str = "", lacking: Lacking = "", skip: Skip = 0, limit: Limit = 100
) -> Response:
    return read(visit, lambda tx: terms.products(tx, Search(q, supplier, lacking), skip, limit))


@router.get("/suppliers", response_model=list[Supplier])
def list_suppliers(visit: Visit, q: str = "") -> Response:
    return read(visit, lambda tx: terms.suppliers(tx, q))


@router.patch("/terms/{table}", response_model=Decided)
@needs("decide")
def edit_terms(visit: Visit, table: Literal["products", "suppliers"], given: dict[int, dict[str, Cell]]) -> Response:
    """By id, the columns to set. An empty value makes one unknown."""
    return answer(visit, term_actions.edit_rows(visit.app, visit.who, table, given))


@router.get("/upload/{what}", response_class=Response)
def get_upload_file(visit: Visit, what: Literal["prices", "stock"]) -> Response:
    """The file that is due on the platform of a store that works from files."""
    with visit.read() as tx:
        content = get_price_file(tx) if what == "prices" else get_stock_file(tx)
    return Response(content, media_type="text/csv", headers=as_download(f"{what}.csv"))


@router.post("/upload", response_model=str)
@needs("decide")
def confirm_upload(visit: Visit, given: Confirmation) -> Response:
    return answer(visit, uploads.confirm_upload(visit.app, visit.who, given.version))


@router.get("/suppressed", response_model=dict[str, str])
def list_suppressed(visit: Visit) -> Response:
    return read(visit, audiences.suppressed)


@router.post("/suppressed", response_model=str)
def suppress(visit: Visit, given: Suppression) -> Response:
    return answer(visit, suppress_address(visit.app, visit.who, given.address, given.remove))
