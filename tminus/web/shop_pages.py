"""The shop page: what a shopper sees, and what only they can do."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query
from fastapi.responses import JSONResponse, RedirectResponse, Response
from pydantic import BaseModel

from tminus.db.shop import events, orders
from tminus.db.shop.events import Event
from tminus.domain import words
from tminus.domain.refusal import NotFound
from tminus.domain.shopping.cart import Cart
from tminus.domain.shopping.diet import DIETS, ruled_out
from tminus.storefront import approvals, assistant, browsing, views
from tminus.storefront.calls import call_tool
from tminus.storefront.catalogue import offered
from tminus.storefront.trip import Trip, is_key, keep_to_the_rate, new_key, shopping
from tminus.web.access import public
from tminus.web.forms import Fields, Text
from tminus.web.render import bare_page, template, wants_json
from tminus.web.shoppers import AtPage, Browser

router = APIRouter(prefix="/shop/{store_id}")

ItemId = Annotated[int, Form(ge=0, lt=2**63)]
SHOWN = 24
_LIVE_PARTS = ("asks", "found", "cart", "badge", "reply", "timeline", "tools")
_POLICY = (
    "default-src 'self'; img-src 'self' https:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


class Call(BaseModel):
    name: str
    arguments: Any = None
    via: Literal["native", "manual"]


def shop_page(trip: Trip, name: str, **values: object) -> Response:
    """The merchant's pictures are on the merchant's own site."""
    response = bare_page(name, 200, **about(trip), **values)
    response.headers["content-security-policy"] = _POLICY
    return response


def about(trip: Trip) -> dict[str, object]:
    return {"trip": trip, "store": trip.tx.store, "home": f"/shop/{trip.tx.store.id}", "money": trip.currency.show}


def _state(trip: Trip) -> dict[str, Any]:
    timeline = events.of_cart(trip.tx, trip.cart_id, 30)
    # The panel offers what an agent is offered.
    trip.shopper = replace(trip.shopper, via="native")
    return {
        "asks": approvals.asks(trip),
        "cart": trip.decide_cart(),
        "plan": trip.cart.plan and trip.decide_plan(trip.cart.plan),
        "timeline": timeline,
        "found": views.found_by_the_agent(trip, timeline),
        "tools": offered(trip),
        "DIETS": DIETS,
        "ruled_out": ruled_out(trip.profile.notes),
    }


def _answer(at: Browser, message: str = "", also: tuple[str, ...] = (), **more: object) -> Response:
    """The page's changing parts and its tools, so that both are current by the time a call returns."""
    if not wants_json(at.request):
        return RedirectResponse(at.home, 303)
    with shopping(at.page.app, at.page.shopper) as trip:
        state = _state(trip)
        parts = template("shop_parts").make_module(about(trip) | state)
        html = {name: str(getattr(parts, f"{name}_part")()) for name in (*_LIVE_PARTS, *also)}
    return JSONResponse(
        {"parts": html, "tools": [each.described for each in state["tools"]], "message": message, **more}
    )


@router.get("")
@public
def shop(
    at: AtPage,
    q: Annotated[str, Query(max_length=500)] = "",
    category: Annotated[str, Query(max_length=100)] = "",
    skip: Annotated[int, Query(ge=0, lt=10**7)] = 0,
    again: bool = False,
) -> Response:
    asked = {"query": q, "filters": {"categories": [category] if category else []}}
    request = browsing.SearchRequest.model_validate(asked | {"pagination": {"cursor": str(skip), "limit": SHOWN}})
    with shopping(at.page.app, at.page.shopper) as trip:
        keep_to_the_rate(trip)
        found = browsing.search(trip, request)
        if found.query and not (skip or again):
            trip.record(Event("manual", "search_catalog", found.text, found.reason, found.query, found.products), False)
            trip.round.write()
        listed = {"tiles": views.tiles(trip, found.products), "total": found.result["pagination"]["total_count"]}
        where = {"q": request.query, "category": category, "skip": skip, "SHOWN": SHOWN, "near": found.reason}
        return at.remembered(shop_page(trip, "shop", **_state(trip), **listed, **where))


@router.get("/state")
@public
def state(at: AtPage) -> Response:
    return _answer(at)


@router.post("/call")
@public
def call(at: AtPage, given: Call) -> Response:
    answer = call_tool(at.page.app, replace(at.page.shopper, via=given.via), given.name, given.arguments)
    return _answer(at, answer.text, result=answer.result, refused=bool(answer.reason))


@router.post("/add")
@public
def add(at: AtPage, item: Text) -> Response:
    answer = call_tool(at.page.app, at.page.shopper, "add_to_cart", {"id": item})
    others = [each["title"] for each in answer.result.get("alternatives", ())]
    return _answer(
        at, answer.text + (f" You could have: {words.some(others)}." if others else ""), refused=bool(answer.reason)
    )


@router.post("/quantity")
@public
def set_quantity(at: AtPage, item: ItemId, quantity: Annotated[int, Form(ge=0, le=10_000)]) -> Response:
    return _answer(at, at.page.set_quantity(item, quantity))


@router.post("/checkout")
@public
def check_out(at: AtPage) -> Response:
    answer = call_tool(at.page.app, at.page.shopper, "request_checkout", {})
    return _answer(at, answer.text, refused=bool(answer.reason), show="asks")


@router.post("/ask")
@public
def ask(at: AtPage, request: Text = "") -> Response:
    assistant.ask(at.page.app, at.page.shopper, request)
    return _answer(at)


@router.post("/answer")
@public
def answer(at: AtPage, ask: Text, seen: Text, verdict: Annotated[Literal["accept", "refuse"], Form()]) -> Response:
    text, link = at.page.answer(ask, seen, verdict == "accept")
    return _answer(at, text, location=link)


@router.post("/undo")
@public
def undo(at: AtPage) -> Response:
    return _answer(at, at.page.undo())


@router.post("/release")
@public
def release(at: AtPage, item: ItemId) -> Response:
    return _answer(at, at.page.release(item))


@router.post("/mission")
@public
def set_mission(
    at: AtPage, diets: Annotated[list[str] | None, Form()] = None, budget: Text = "", delivery: Text = ""
) -> Response:
    text = at.page.set_mission({"budget": budget, "diets": ",".join(diets or ()), "delivery": delivery})
    return _answer(at, text, ("mission",), reload=True)


@router.post("/notes")
@public
def set_notes(at: AtPage, notes: Text = "") -> Response:
    return _answer(at, at.page.set_notes(notes), ("notes",), reload=True)


@router.post("/code")
@public
def enter_code(at: AtPage, code: Text = "") -> Response:
    return _answer(at, at.page.enter_code(code), ("details",), reload=True)


@router.post("/details")
@public
def set_details(at: AtPage, fields: Fields) -> Response:
    return _answer(at, at.page.set_details(None if "forget" in fields else fields), ("details",), reload=True)


@router.post("/reveal")
@public
def reveal(at: AtPage) -> Response:
    """The only answer that holds the saved details."""
    details = at.page.details()
    return JSONResponse({"details": details.model_dump() if details else {}})


@router.post("/new-cart")
@public
def new_cart(at: AtPage) -> Response:
    """Any agent that had the old cart is left with that one."""
    cart_id = new_key()
    at.page.start_again(cart_id)
    return _go_home(at, cart_id)


def _go_home(at: Browser, cart_id: str) -> Response:
    plain = at.request.method == "GET" or not wants_json(at.request)
    return at.remembered(RedirectResponse(at.home, 303) if plain else JSONResponse({"location": at.home}), cart_id)


def _cart_key(cart_id: str) -> str:
    if not is_key(cart_id):
        raise NotFound("This link is not complete. Ask your agent for it again.")
    return cart_id


@router.get("/cart/{cart_id}")
@public
def open_cart(at: AtPage, cart_id: str) -> Response:
    """Joining shows the agent this browser's cart, mission and notes, so where there are any it asks first."""
    with shopping(at.page.app, at.page.shopper) as trip:
        if _cart_key(cart_id) != trip.cart_id and trip.cart != Cart():
            return shop_page(trip, "shop_join")
    return _go_home(at, cart_id)


@router.post("/cart/{cart_id}")
@public
def join_cart(at: AtPage, cart_id: str) -> Response:
    at.page.join(_cart_key(cart_id))
    return _go_home(at, cart_id)


@router.get("/orders/{order_id}")
@public
def order(at: AtPage, order_id: str) -> Response:
    with shopping(at.page.app, at.page.shopper) as trip:
        found = orders.find(trip.tx, order_id) if is_key(order_id) else None
        if found is None or found.number is None:
            raise NotFound("No order is at this address.")
        return shop_page(trip, "shop_order", order=found)
