"""The merchant's side of the shop: opening it, its orders, its figures and its rules."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import storefront
from tminus.db import catalogue, credentials, stores
from tminus.db.credentials import Visitor
from tminus.db.shop import orders, terms
from tminus.domain.refusal import NotFound
from tminus.domain.shopping.listing import Listing
from tminus.domain.shopping.rules import ROWS, ShopRules
from tminus.storefront.catalogue import TOOLS
from tminus.storefront.report import report
from tminus.web.access import SignedIn, Visit, needs
from tminus.web.forms import Fields, Skip, Text, after
from tminus.web.render import PAGE, done, page
from tminus.web.shoppers import origin_of

router = APIRouter(prefix="/storefront")

Rows = Literal["deliveries", "policies"]


def _demos(visit: SignedIn) -> dict[int, str]:
    """The demo's shops, for somebody who is in one of them."""
    demos = stores.names(visit.app.db, demo=True)
    return demos if visit.who.store_id in demos else {}


@router.get("")
def overview(visit: Visit, skip: Skip = 0) -> Response:
    demos = _demos(visit)
    with visit.read() as tx:
        waiting = orders.waiting(tx, skip, PAGE + 1)
        shown = {"front": terms.get(tx), "report": report(tx, visit.app.db.clock()), "demos": demos}
        url = f"{tx.public_url or origin_of(visit.request)}/shop/{tx.store.id}"
        return page(visit, tx, "storefront", orders=waiting, skip=skip, url=url, **shown)


@router.post("/open")
def open_shop(visit: Visit) -> Response:
    return done(visit.request, "/storefront", storefront.set_open(visit.app, visit.who, True))


@router.post("/close")
def close_shop(visit: Visit) -> Response:
    return done(visit.request, "/storefront", storefront.set_open(visit.app, visit.who, False))


@router.post("/orders/{label}/{how}")
@needs("decide")
def close_order(visit: Visit, label: str, how: Literal["hand-over", "cancel"]) -> Response:
    return after(visit, storefront.close_order(visit.app, visit.who, label, how == "cancel"), "/storefront")


@router.post("/demo/{store_id}")
def be_its_merchant(visit: Visit, store_id: int) -> Response:
    if store_id not in _demos(visit):
        raise NotFound("That is not one of the demo's shops.")
    return done(visit.request, f"/sign-in/{credentials.issue(visit.app.db, 'link', Visitor(store_id, visit.name))}")


@router.get("/rules")
@needs("own")
def rules(visit: Visit) -> Response:
    with visit.read() as tx:
        front = terms.get(tx)
        shapes = {"Rules": ShopRules, "ROWS": ROWS, "tools": TOOLS.values(), "off": front.terms().rules.tools_off}
        return page(visit, tx, "storefront_rules", front=front, **shapes)


@router.post("/rules")
def set_rules(visit: Visit, fields: Fields) -> Response:
    return done(visit.request, None, storefront.set_rules(visit.app, visit.who, fields))


@router.post("/tools")
def set_tools(visit: Visit, fields: Fields) -> Response:
    off = ", ".join(name for name in TOOLS if name not in fields)
    return done(visit.request, None, storefront.set_rules(visit.app, visit.who, {"tools_off": off}))


@router.post("/rows/{rows}")
def put_row(visit: Visit, rows: Rows, fields: Fields) -> Response:
    return done(visit.request, None, storefront.put(visit.app, visit.who, ROWS[rows], fields))


@router.post("/rows/{rows}/remove")
def remove_row(visit: Visit, rows: Rows, name: Text = "") -> Response:
    return done(visit.request, None, storefront.remove(visit.app, visit.who, ROWS[rows], name))


@router.get("/listing")
@needs("own")
def listing(visit: Visit, sku: str = "", tag: str = "") -> Response:
    with visit.read() as tx:
        product = catalogue.named(tx, sku.strip()) if sku.strip() else None
        typed = terms.listing(tx, product.id) if product else {}
        shown = {"product": product, "typed": typed, "tag": tag, "tags": catalogue.tags(tx), "Listing": Listing}
        return page(visit, tx, "storefront_listing", **shown)


@router.post("/listing")
def set_listing(visit: Visit, fields: Fields) -> Response:
    sku, tag = fields.pop("sku", ""), fields.pop("tag", "")
    # For many products at once, a field left empty is one to leave alone.
    typed = {name: text for name, text in fields.items() if sku or text.strip()}
    return done(visit.request, None, storefront.set_listing(visit.app, visit.who, typed, sku, tag))
