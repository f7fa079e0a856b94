"""What is held on one customer, to download or to erase."""

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import customers
from tminus.domain.refusal import Refusal
from tminus.web.access import Visit, needs
from tminus.web.api.answers import answer, as_download
from tminus.web.forms import Text
from tminus.web.render import done, page

router = APIRouter()


@router.get("/customer-data")
@needs("own")
def look_up(visit: Visit, q: str = "") -> Response:
    with visit.read() as tx:
        try:
            held, problem = customers.look_up(tx, q) if q else None, None
        except Refusal as refusal:
            held, problem = None, str(refusal)
        return page(visit, tx, "customer_data", q=q, held=held, problem=problem)


@router.get("/customer-data/export")
@needs("own")
def export(visit: Visit, q: str = "") -> Response:
    response = answer(visit, customers.export_customer(visit.app, visit.who, q))
    response.headers.update(as_download("customer.json"))
    return response


@router.post("/customer-data/erase")
def erase(visit: Visit, customer: Text = "") -> Response:
    return done(visit.request, "/customer-data", customers.erase_customer(visit.app, visit.who, customer))
