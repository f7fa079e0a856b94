"""A customer can be exported, and erased everywhere that their data went."""

# ruff: noqa: F811

import re

import pytest
from chatting import Chat
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from model_server import ScriptedModel, call
from outside_server import KEY, OutsideServer
from shoppers import DETAILS, Local, items, lines, opened
from test_platforms import reading, there  # noqa: F401

from tminus.actions import connections, outside_tools, storefront
from tminus.actions.customers import erase_customer, export_customer, suppress_address
from tminus.actions.rehearsals import rehearse
from tminus.actions.stopping import resume_store, stop_store
from tminus.db.tables import CHECKPOINT_TABLES, data_tables, store_tables
from tminus.domain.person import Person
from tminus.domain.refusal import Conflict, NotFound
from tminus.web.server import create_web

ZOE, NAME = "zoe.q@example.com", "Zoë O'Quill"
TRACES = re.compile(rb"(?<![a-z])zoe\.q@|quill|c-7731", re.I)
CUSTOMERS = (
    f"email,name,accepts_marketing,customer\nZoe.Q@Example.com,{NAME},yes,C-7731\nmozoe.q@example.com,Mo,yes,C-2\n"
)
SALES = """date,sku,quantity,unit_price,order_id,customer
2027-07-01,MUG,2,20.00,1001,C-7731
2027-07-02,JUG,1,40.00,1002,ZOE.Q@example.com
2027-07-02,TEA,1,10.00,1003,C-2
"""


def where_found(app, *store_ids, pattern=TRACES):
    """Every column of every table, and every file."""
    found = set()
    with app.db.connection() as conn:
        # The server holds the rows of every earlier test too.
        whose = dict.fromkeys(store_tables(conn), "store_id = ANY(%(ids)s)")
        whose |= dict.fromkeys(CHECKPOINT_TABLES, "split_part(thread_id, ':', 1)::int = ANY(%(ids)s)")
        for table in data_tables(conn):
            rows = conn.execute(f"SELECT * FROM {table} WHERE {whose.get(table, 'true')}", {"ids": list(store_ids)})
            cells = (each if isinstance(each, bytes) else str(each).encode() for row in rows for each in row)
            if any(map(pattern.search, cells)):
                found.add(table)
    files = (path for each in store_ids for path in (app.config.folder / "artifacts" / str(each)).rglob("*.*"))
    return found | {"files" for path in files if pattern.search(path.read_bytes())}


def erase(shop, who=ZOE):
    return erase_customer(shop.app, shop.who, who)


def test_nothing_of_an_erased_customer_is_left_in_any_column_or_file(live, mailbox):
    live.load(CUSTOMERS, SALES)
    live.add_event("2027-11-06", "2027-11-06", name="Flash")
    mailbox.answers[ZOE] = f"552 <{ZOE}> is over quota"
    live.approve_until("2027-11-07")
    live.set(campaigns_via="klaviyo")
    live.add_event()
    copy = rehearse(live.app, live.who, live.event).store_id
    live.reject(live.reach("purchase_order").id, f"{NAME} says no.\n{ZOE.upper()} asked.")
    live.approve(live.reach("campaign").id)
    with OutsideServer() as post, ScriptedModel() as model:
        outside_tools.add_http_server(live.app, live.who, "post", post.url, KEY)
        text = {"to": "+4412", "body": f"Dear\n{NAME}\n{ZOE}"}
        sent, approved, waiting = (
            outside_tools.use_tool(live.app, live.who, "post__text", text | {"copies": n}).proposal_id
            for n in (1, 2, 3)
        )
        post.answer = f"Sent to {ZOE}."
        live.approve(sent)
        stop_store(live.app, live.who)
        live.approve(approved)
        Chat(live, model).ask(f"What did {NAME} buy?", call("get_order_status", number="1001", email=ZOE), "Two mugs.")
        sales = live.export_text("sales")
        assert where_found(live.app, live.id, copy) >= {
            *("customers", "customer_orders", "order_lines", "mails", "audit", "proposals", "files", "row_changes"),
            *("conversations", "conversation_entries", "checkpoint_blobs", "outside_calls", "turns"),
        }
        held = export_customer(live.app, live.who, ZOE)
        assert [each.sku for each in held.purchases] == ["MUG", "JUG"] and len(held.orders) == len(held.audiences) == 2
        assert held.mails[0].status == "refused" and any("says no" in each.text for each in held.mentions)
        assert "mozoe" not in str(held)

        erase(live)
        assert where_found(live.app, live.id, copy) == set()
        resume_store(live.app, live.who)
        assert len(post.calls) == 1 and live.show(waiting).status == "withdrawn"
    assert {"customers", "mails", "files"} <= where_found(live.app, live.id, pattern=re.compile(b"mozoe.q@example"))
    assert live.export_text("sales") == sales
    live.approve_until("2027-11-26T01:00")
    assert live.price("RUG") == "80.00" and live.status().failing == []


def test_an_import_does_not_bring_them_back_and_no_campaign_reaches_them(live, mailbox):
    live.load(CUSTOMERS, SALES)
    live.add_event()
    live.approve_until("2027-11-26T08:00")
    with live.read() as tx:
        link = tx.value("SELECT concat_ws('/', store_id, id, unsubscribe_token) FROM customers WHERE email = %s", [ZOE])
    erase(live, " c-7731 ")
    sales, report = live.export_text("sales"), live.load(CUSTOMERS, SALES)
    suppress_address(live.app, live.who, ZOE)
    assert "they were erased: 1 customer" in str(report) and live.export_text("sales") == sales
    live.advance_to("2027-11-26T10:00")
    assert where_found(live.app, live.id) == set() and len(mailbox.subscribers()) == 4 and mailbox.to(ZOE) == []
    assert "Unsubscribed" in TestClient(create_web(live.app)).post(f"/unsubscribe/{link}").text
    with pytest.raises(NotFound, match="has been erased"):
        erase(live)


@pytest.mark.parametrize("there", ["shopify"], indirect=True)
def test_a_sync_does_not_bring_them_back(reading, there):
    def order(number):
        there.add_customer(ZOE, "given", NAME)
        there.add_order(number, there.now(), lines=[("RUG", 1, "100.00")], email=ZOE)
        connections.sync_now(reading.app, reading.who)

    order("2001")
    assert {"customers", "order_lines", "customer_orders"} <= where_found(reading.app, reading.id)
    erase(reading)
    order("2002")
    assert where_found(reading.app, reading.id) == set() and reading.export("sales", sku="RUG")[0]["quantity"] == "2"


def test_a_customer_who_shares_a_suppliers_address_and_an_events_name_takes_neither_along(live, mailbox):
    live.load("email,name,accepts_marketing\norders@potter.example,Black Friday,yes\n")
    live.add_event()
    order = live.reach("purchase_order")
    assert "stays where it is a supplier's" in erase(live, "orders@potter.example")
    live.approve(order.id)
    assert len(mailbox.to("orders@potter.example")) == 1 and "[erased]" not in live.export_text("audit")
    assert live.reach("campaign").title == "Mail 3 subscribers"


def test_a_shopper_is_erased_from_carts_orders_and_quotes_and_their_housemate_is_not(shop):
    agent, housemate = Local(opened(shop)), Local(shop)
    housemate.order(TEA=1)
    agent.page.set_details(DETAILS | {"name": NAME, "email": ZOE.title(), "phone": "07700 900777"})
    for words in ("Engraved: for Granny Quill", "Another for Granny Quill"):
        agent("evaluate_shopping_plan", items=items({"MUG": 2}), customisation=words)
        agent("request_quote")
    shop.approve(shop.inbox("quote")[0].id)
    agent.answer()
    agent("search_catalog", catalog={"query": "quill pens"})
    agent("create_checkout", checkout=lines(JUG=1))
    assert agent.cart() == {"Jug": 1}
    theirs = re.compile(TRACES.pattern + rb"|900777", re.I)
    assert where_found(shop.app, shop.id, pattern=theirs) >= {
        *("shopper_details", "shop_orders", "quotes", "shop_events", "proposals", "customer_orders")
    }
    held = export_customer(shop.app, shop.who, ZOE).storefront
    assert held["details"][0]["phone"] == "07700 900777" and held["orders"][0]["lines"] == [["Mug", 2, "20.00"]]
    with pytest.raises(Conflict, match="still waiting for S1002"):
        erase(shop)
    storefront.close_order(shop.app, shop.who, "S1002", cancel=False)
    erase(shop)
    assert where_found(shop.app, shop.id, pattern=theirs) == set() and shop.inbox("quote") == []
    assert where_found(shop.app, shop.id, pattern=re.compile(b"12 Quince Row")) >= {"shop_orders", "shopper_details"}
    assert agent.cart() == {} and shop.status().failing == []


def test_the_page_and_the_api_export_and_erase(shop, browser, api):
    shop.load(CUSTOMERS, SALES)
    assert "Erase them for good" in browser.get("/customer-data", params={"q": ZOE}).text
    download = browser.get("/customer-data/export", params={"q": ZOE}).json()
    assert download == api.post("/customers/export", json={"customer": ZOE}).json()
    assert download["subscriber"]["name"] == NAME and download["purchases"][0]["unit_price"] == "20.00"
    assert "Erased." in browser.post("/customer-data/erase", data={"customer": ZOE}).text
    typed = ("mozoe.q@example.com", "nobody@example.com", "%", "@", "\0")
    assert [api.post("/customers/erase", json={"customer": each}).status_code for each in typed] == [
        200,
        404,
        404,
        422,
        422,
    ]


@given(st.text('ab.+(\\"é ', min_size=1, max_size=8), st.sampled_from([" ", "\n", "<", '"']))
def test_any_name_is_taken_out_of_a_file_and_the_words_around_it_stay(odd, edge):
    name = f"Q{odd} Z"
    person = Person(None, frozenset(), frozenset([name]))
    assert person.taken_out_of("notes.md", f"A{edge}{name}{edge}B".encode()) == f"A{edge}[erased]{edge}B".encode()


def test_a_shopper_cannot_choose_by_their_name_what_is_exported_or_erased(shop):
    Local(opened(shop)).page.set_details({"name": "to everyone", "email": ZOE, "address": "the shop"})
    before = [each.text for each in shop.audit()]
    assert any("the shop to everyone" in text for text in before)
    assert "Opened" not in str(export_customer(shop.app, shop.who, ZOE).mentions)
    erase(shop)
    assert [each.text for each in shop.audit()][: len(before)] == before
