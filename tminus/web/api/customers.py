from fastapi.responses import Response

from tminus.actions import customers
from tminus.web.access import Visit
from tminus.web.api.answers import Arguments, Told, answer, new_router, tell

router = new_router("customers")


class Customer(Arguments):
    customer: str
    """An email address, or an id in the sales. It is in the body, so that no proxy logs it."""


@router.post("/customers/export", response_model=customers.Held)
def export_customer(visit: Visit, given: Customer) -> Response:
    return answer(visit, customers.export_customer(visit.app, visit.who, given.customer))


@router.post("/customers/erase", response_model=Told)
def erase_customer(visit: Visit, given: Customer) -> Response:
    """It cannot be undone."""
    return tell(visit, customers.erase_customer(visit.app, visit.who, given.customer))
