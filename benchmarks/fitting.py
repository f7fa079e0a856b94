"""Input that each use will accept. What a write uses up is made again for the next, outside its time."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from itertools import count
from typing import Any

from furnished import Furnished
from shoppers import DETAILS, Local, items, lines, opened
from team import PASSWORD, Person, new_address

from benchmarks.uses import METRICS_TOKEN, Values
from tminus.actions import orders, people, stopping
from tminus.actions.events import add_event
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.tool import Call
from tminus.db import campaigns, credentials, events, feeds, mail, outside_tools, proposals, sales, services, stop
from tminus.db.shop import terms
from tminus.domain.outside import Offer
from tminus.evals.results import Result, Results
from tminus.storefront.calls import TOOLS as SHOP_TOOLS
from tminus.storefront.steps import Page
from tminus.storefront.trip import new_key
from tminus.web.access import SESSION_COOKIE

_numbers, _BROWSER = count(1), new_key()
_PRICES = {"files": {"files": ("prices.csv", "sku,price\nRUG,101\n")}}
_PASSED = Result(case="a", status="passed")
_RESULTS = Results(name="a", cases=0, passed=0, failed=0, stale=0, damaged=0, model=None, seconds=0, results=[_PASSED])


def _find(store: Furnished, query: Callable[..., Any], *arguments: object) -> Any:
    with store.write() as tx:
        return query(tx, *arguments)


def _value(store: Furnished, sql: str) -> Any:
    return _find(store, lambda tx: tx.value(sql))


def _propose(store: Furnished, tool: str, event_id: str) -> str:
    return OWN_TOOLS[tool].run(Call(store.app, store.id, "benchmark"), {"event_id": event_id})["proposal_id"]


def dates(_: Furnished) -> Values:
    """Far enough ahead that no step is due."""
    day = date(2028, 2, 1) + timedelta(3 * next(_numbers))
    return {"name": f"Sale {day}", "start": str(day), "end": str(day + timedelta(1))}


def event(store: Furnished) -> Values:
    """A clearance, whose prices need not wait for orders."""
    return {"event_id": add_event(store.app, store.who, *dates(store).values(), "20", None, clearance=True).id}


def drafted_prices(store: Furnished) -> Values:
    """For the whole shop."""
    waiting = store.inbox("price_change")
    return {"proposal_id": waiting[0].id if waiting else _propose(store, "propose_sale", **event(store))}


def sale(store: Furnished, anew: bool = False) -> Values:
    if anew or not (event_id := _value(store, "SELECT event_id FROM sales WHERE status = 'scheduled' ORDER BY id")):
        store.approve(approved := drafted_prices(store)["proposal_id"])
        event_id = _find(store, proposals.get, approved).event_id
    return {"event_id": event_id, "proposal_id": _find(store, sales.of_event, event_id)[-1].proposal_id}


def campaign(store: Furnished) -> Values:
    event_id = sale(store)["event_id"]
    if not _find(store, campaigns.of_event, event_id):
        store.approve(_propose(store, "propose_campaign", event_id))
    (approved, *_) = _find(store, campaigns.of_event, event_id)
    return {"event_id": event_id, "proposal_id": approved.proposal_id}


def mail_going_out(store: Furnished) -> None:
    with store.write() as tx:
        message = [store.ids["message_id"]]
        tx.run("UPDATE mails SET status = 'queued' WHERE message_id = %s", message)
        tx.run("UPDATE campaigns SET status = 'released' WHERE message_id = %s", message)
        mail.recount(tx, *message)


def spare_stock(store: Furnished) -> Values:
    store.set(main_location="Shop")
    store.load("sku,location,on_hand\nRUG,Depot,50\nRUG,Shop,900\n")
    return {"units": {"RUG": 2}}


def suggestion(store: Furnished) -> Values:
    day = dates(store)["start"].replace("-", "")
    entry = f"BEGIN:VEVENT\nUID:{day}\nSUMMARY:Fair\nDTSTART;VALUE=DATE:{day}\nEND:VEVENT"
    store.load(f"BEGIN:VCALENDAR\nVERSION:2.0\n{entry}\nEND:VCALENDAR\n", suffix=".ics")
    found = _find(store, events.between, date.fromisoformat(day))
    return {"event_id": next(each.id for each in found if each.name == "Fair"), "discount": 10}


def drafted_order(store: Furnished) -> Values:
    return {"proposal_id": orders.draft_order(store.app, store.who, {"RUG": "42"}).id}


def rejected_prices(store: Furnished) -> Values:
    store.reject(**(drafted := drafted_prices(store)))
    return drafted


def order(store: Furnished) -> Values:
    store.approve(**drafted_order(store))
    rug = _value(store, "SELECT '#' || id FROM products WHERE sku = 'RUG'")
    return {"number": max(each.number for each in store.orders()), "units": {rug: 2}, rug: 2, "action": "cancel"}


def held(store: Furnished) -> Values:
    stopping.stop_store(store.app, store.who)
    order(store)
    with store.write() as tx:
        stop.hold_all_due(tx)
        stop.doubt_all(tx, "It is late.")
    return {"held_id": stopping.resume_store(store.app, store.who).held[-1].id}


def colleague(store: Furnished) -> Values:
    person = Person(store, f"Vic{next(_numbers)}", "viewer")
    return {"email": person.email, "password": PASSWORD, "who": person.who}


def link(kind: credentials.Kind) -> Callable[[Furnished], Values]:
    def issued(store: Furnished) -> Values:
        if kind != "invitation":
            return {"secret": credentials.issue(store.app.db, kind, colleague(store)["who"]), "password": PASSWORD}
        invited = people.invite(store.app, store.who, "", new_address("Ida"), "viewer", "", "")
        return {"secret": invited.link.rpartition("/")[2], "password": PASSWORD}

    return issued


def token(store: Furnished) -> Values:
    credentials.issue(store.app.db, "token", store.owner.who)
    return {"token_id": _find(store, credentials.tokens, store.app.db.clock())[0].id}


def service(store: Furnished) -> Values:
    _find(store, services.save, "model", "Model", {"model": "zebra", "url": "https://zebra.invalid/v1"})
    return {"service_id": _find(store, services.find, "model").id}


def outside_server(store: Furnished) -> Values:
    with store.write() as tx:
        name, settings = f"s{next(_numbers)}", {"url": "https://zebra.invalid/mcp", "headers": "{}", "secrets": "[]"}
        server = outside_tools.add_server(tx, name, "zebra.invalid", settings)
        outside_tools.save_offers(tx, server.id, [Offer("book", "Books a parcel.", {"type": "object"})])
        (tool,) = outside_tools.every(tx, name)
    return {"name": name, "tool": tool.name, "version": tool.version}


def cart(store: Furnished) -> Values:
    # Opening it has the catalogue read again, which takes seconds in a large shop.
    store.shopper = Local(store if _find(store, terms.get).open else opened(store))
    store.shopper.page = Page(store.app, store.shopper.page.shopper, _BROWSER)
    store.shopper.page.set_details(DETAILS)
    store.shopper("add_to_cart", id="RUG")
    known = {"item": _value(store, "SELECT id FROM products WHERE sku = 'RUG'"), "quantity": 2, "query": "mug"}
    return known | {"items": items({"TEA": 2}), "cart": lines(TEA=1), "checkout": lines(TEA=1), "recipient": "tea"}


def blocked(store: Furnished) -> Values:
    store.load("sku,on_hand\nMUG,0\n")
    store.shopper("evaluate_shopping_plan", items=items({"MUG": 1}))
    return {"id": "MUG", "replacement_id": "JUG"}


def checkout(store: Furnished) -> Values:
    made = store.shopper("create_checkout", checkout=lines(TEA=1))
    (ask,) = store.shopper.asks()
    return {"id": made["id"], "ask": ask.id, "seen": ask.seen, "verdict": "accept"}


def shop_order(store: Furnished) -> Values:
    cart(store)
    key, number = store.shopper.order(TEA=1), _value(store, "SELECT 'S' || max(number) FROM shop_orders")
    return {"id": key, "order_id": key, "label": number, "number": number, "email": DETAILS["email"]}


def customer(store: Furnished) -> Values:
    sql = "SELECT ARRAY[email, id::text, unsubscribe_token::text] FROM customers ORDER BY id DESC LIMIT 1"
    address, key, secret = _value(store, sql)
    return {"customer": address, "address": address, "customer_id": key, "token": secret}


def _rpc(store: Furnished, name: str) -> Values:
    secret = credentials.issue(store.app.db, "token", replace(store.owner.who, right="propose"))
    return {
        "request": {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}}},
        "headers": {"authorization": f"Bearer {secret}", "accept": "application/json, text/event-stream"},
    }


FITTING: dict[str, Values | Callable[[Furnished], object]] = {
    "(POST.*/events|event add|propose_event)$": dates,
    "propose_sale$": event,
    "event.*([ /_]move|cancel|end-sale)|sale_end|(l_id}/|[_ ])undo": sale,
    "(event.|/)move$": dates,
    "event.*code|discount_code": lambda store: event(store) | {"code": f"SAVE{next(_numbers)}"},
    "propose_campaign$": lambda store: sale(store, anew=True),
    "/mail/.*/stop": mail_going_out,
    "remind|campaign_stop|/test$|test-mail|proposal_id}/mail": campaign,
    "pick": suggestion,
    "rehearse": lambda store: {"event_id": store.add_event("2027-12-24", "2027-12-27", name=dates(store)["name"])},
    "approve|reject|verdict": drafted_order,
    "edit$|[ /]redraft$|proposals/{proposal_id}$|tminus show|get_proposal": drafted_prices,
    "POST.*/edit": {"set": {"TEA": "9"}, "form": {"TEA": "9"}},
    "tminus edit": {"words": "{proposal_id} --set TEA=9.5"},
    "propose_redraft": rejected_prices,
    "POST.*/orders/{number}|order (receive|expect|close|cancel)|order_change|receipt": order,
    "order expect": {"on": "2027-12-20"},
    "POST /(orders|counts)$": {"units": 42},
    "tminus (order new|count)": {"words": "RUG=42"},
    "held/": held,
    "resume": lambda store: stopping.stop_store(store.app, store.who),
    "retry": lambda store: _value(store, "UPDATE artifacts SET failures = 1 RETURNING id"),
    "clock": lambda store: {"to": str(store.now.date() + timedelta(1))},
    "summarize_sales|compare_sales": {"start": "2027-10-01", "end": "2027-10-31"},
    "POST.*/import": {"request": _PRICES},
    "tminus import": lambda store: (store.folder / "prices.csv").write_text("sku,price\nRUG,102\n"),
    "tminus (import|backup|export)": {"files": "prices.csv", "file": "shop.backup", "what": "products"},
    "tminus init": {"currency": "USD", "timezone": "UTC"},
    "/products/all": {"form": {"pack_size": "2"}},
    "/suppliers/all": {"form": {"lead_time_days": "6"}},
    "/api/terms": lambda store: {"request": {"json": {store.values["skus"][0][1:]: {"pack_size": "3"}}}},
    "_terms$": {"pack_size": 7, "lead_time_days": 9, "supplier": "Weaver"},
    "propose_transfer": spare_stock,
    "GET /api/export": {"name": "sales"},
    "propose_restock": {"supplier": "Potter", "until": "2028-03-01"},
    "(PATCH /api|POST )/settings": {"request": {"json": {"review_days": "4"}}},
    "POST /settings": {"request": {"data": {"review_days": "3"}}},
    "customer|unsubscribe|suppress": customer,
    "customer-data(/export)?$": lambda store: {"request": {"params": {"q": customer(store)["customer"]}}},
    "customer erase": {"words": "{customer} --yes"},
    "people.(change|set|remove|reset)|POST /sign-in|account/password": colleague,
    "people set": {"words": "{email} --role approver"},
    "POST /people$|people invite": lambda _: {"email": new_address("Ida"), "name": ""},
    "account/password": {"old": PASSWORD},
    "account/tokens$": {"scope": "read", "label": "Robot"},
    "revoke": token,
    "/join/": link("invitation"),
    "/recover/": link("recovery"),
    "/sign-in/": link("link"),
    "/feed/": lambda store: {"secret": _find(store, feeds.path).removeprefix("/feed/").removesuffix(".ics")},
    "disconnect|connect remove|chat/.*remove": service,
    "outside.*(remove|mark|call$)|DELETE.*outside": outside_server,
    "POST.*outside/tools": lambda store: (made := outside_server(store)) | {"name": made["tool"]},
    "evals/compare": {"request": {"files": dict.fromkeys("ab", ("a.json", _RESULTS.model_dump_json()))}},
    "storefront/rules": {"values": {"hold_minutes": "20"}, "form": {"hold_minutes": "25"}},
    "storefront/tools": lambda _: {"form": dict.fromkeys(SHOP_TOOLS, "on")},
    "storefront.listing": {"values": (none := {"allergens": "none"}), "sku": "TEA", "form": {"tag": "gifts", **none}},
    "storefront listing": {"words": "RUG allergens=none"},
    "storefront/rows": {"values": (policy := {"policy": "Sale", "text": "No returns."}), "form": policy},
    "storefront/rows.*remove": {"form": {"name": "Sale"}},
    "shopper's|/shop/": cart,
    "search_catalog": {"catalog": {"query": "mug"}},
    "lookup_catalog|'s get_product": lambda _: {"catalog": {"id": "TEA"}},
    "lookup_catalog": {"catalog": {"ids": ["TEA"]}},
    "'s (check_stock|add_to_cart|reserve_item)|/add$": {"id": "TEA", "item": "TEA"},
    "alternatives|swap": blocked,
    "validated": lambda store: {
        "decision_id": store.shopper("evaluate_shopping_plan", items=items({"TEA": 2}))["decision_id"]
    },
    "request_quote": lambda store: store.shopper("evaluate_shopping_plan", items=items({"TEA": 60})),
    "/release": lambda store: store.shopper("reserve_item", id="RUG"),
    "'s (get|update|complete|cancel)_checkout|/answer": checkout,
    "'s get_order|/shop/.*/orders/|storefront/orders/|hand-over|order-status|customer_order$": shop_order,
    "tminus order-status": {"words": "{number} {email}"},
    "/display/": lambda store: {"key": _find(store, terms.get).display_key},
    "/shop/.*/code": lambda store: opened(store, groups="trade=OAK-2291") and {"code": "OAK-2291"},
    "/metrics": {"headers": {"authorization": f"Bearer {METRICS_TOKEN}"}},
    "/shop/.*/call": {"request": {"json": {"name": "get_cart", "arguments": {}, "via": "native"}}},
    "/shop/.*/details": {"form": DETAILS},
    "/shop/.*/ask": {"form": {"request": "a mug"}},
    "/shop/.*/cart/": lambda _: {"cart_id": new_key()},
    "POST /mcp": lambda store: _rpc(store, "list_proposals"),
    "POST /shop.*/mcp": lambda store: _rpc(store, "get_cart"),
}
"""By a pattern for uses' names: values, or what prepares the store and may return some. Later ones count for more."""


def fitting(store: Furnished, name: str) -> Values:
    if _find(store, stop.is_stopped):
        stopping.resume_store(store.app, store.who)
    for waiting in store.inbox():
        if waiting.kind != "price_change":
            store.reject(waiting.id)
    given: dict[str, Any] = {}
    for pattern, fit in FITTING.items():
        if re.search(pattern, name) and isinstance(values := fit(store) if callable(fit) else fit, dict):
            given |= values
    session = credentials.issue(store.app.db, "session", given.pop("who") if "old" in given else store.owner.who)
    shopper = f"{_BROWSER}.{store.shopper.shopper.cart_id}"
    return given | {"cookie": f"{SESSION_COOKIE}={session}; tminus_shopper={shopper}"}
