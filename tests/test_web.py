import re

import pytest
from fastapi.testclient import TestClient
from jsonschema import Draft202012Validator
from model_server import call

from tminus.db import credentials


def test_a_link_works_once_and_is_no_session_or_token(web, shop):
    secret = credentials.issue(shop.app.db, "link", shop.who)
    assert TestClient(web).get("/api/inbox", headers={"authorization": f"Bearer {secret}"}).status_code == 401
    assert [TestClient(web).get(f"/sign-in/{secret}").status_code for _ in range(2)] == [200, 401]


def test_signing_out_ends_the_session(browser):
    browser.post("/sign-out")
    assert browser.get("/").status_code == 401


@pytest.mark.parametrize("headers", [{"origin": "http://testserver:81"}, {"sec-fetch-site": "same-site"}])
def test_a_form_from_another_site_approves_nothing(shop, browser, headers):
    shop.add_event()
    order = shop.reach("purchase_order")
    assert browser.post(f"/proposals/{order.id}/approve", headers=headers).status_code == 403
    assert shop.show(order.id).status == "open"


def test_every_link_on_every_page_works_and_shows_names_as_text(shop, browser):
    shop.load("sku,title,supplier\nMUG,<script>{{ 7*7 }},<script>\n")
    shop.add_event(name="<script>")
    shop.approve_until("2027-11-27")
    shop.add_event("2027-12-06", "2027-12-07", name="Next")
    seen, queue = set(), ["/"]
    while queue:
        path = queue.pop()
        if path in seen or path.count("month="):
            continue
        seen.add(path)
        response = browser.get(path)
        assert response.status_code == 200, path
        if response.headers["content-type"].startswith("text/html"):
            assert "<script>" not in response.text, path
            links = re.findall(r'(?:href|src)="([/?][^"#]*)', response.text)
            queue += [(path.split("?")[0] * link.startswith("?") + link).replace("&amp;", "&") for link in links]
    assert len(seen) > 25


def test_a_long_proposal_is_paged_with_its_exceptions_first_and_can_be_searched(shop, browser):
    shop.load("sku,price,cost\n" + "".join(f"P{number:03},20,5\n" for number in range(200)) + "THIN,12,9\n")
    shop.add_event()
    path = f"/proposals/{shop.reach('price_change').id}"

    def skus(**query):
        return re.findall(r'class="sku">(\w+)', browser.get(path, params=query).text)

    pages = [skus(skip=skip) for skip in (0, *range(1, 205, 25))]
    assert pages[0][0] == "THIN" and len({sku for page in pages for sku in page}) == 205
    assert skus(q="p19") == [f"P19{digit}" for digit in range(10)] and skus(q="%") == []


def test_a_whole_event_can_be_run_through_the_api(shop, api):
    event = api.post(
        "/events", json={"name": "Sale", "start": "2027-11-26", "end": "2027-11-29", "discount": 20}
    ).json()
    assert api.post("/clock/advance", json={"to": "2027-11-27"}).json() == {
        "now": "2027-11-12T09:00:00-05:00",
        "stopped_for": "decision",
    }
    (order,) = api.get("/inbox").json()
    edited = api.post(f"/proposals/{order['id']}/edit", json={"set": {"MUG": 240, "JUG": "drop"}}).json()
    shown = api.get(f"/proposals/{edited['id']}").json()
    assert (shown["worth"], shown["lines"][0]["unit_cost"]) == ("1200.00", "5.00")
    assert api.post(f"/proposals/{order['id']}/approve").status_code == 409
    while api.post("/clock/advance", json={"to": "2027-11-27"}).json()["stopped_for"]:
        for waiting in api.get("/inbox").json():
            api.post(f"/proposals/{waiting['id']}/approve").raise_for_status()
    assert "RUG,Rug,80.00" in api.get("/export/products").text
    assert api.get("/mail").json()[0]["tally"] == {"sent": 3}
    assert api.post(f"/events/{event['id']}/cancel").json()["status"] == "cancelled"
    assert shop.price("RUG") == "100.00" and api.get("/audit").json()[1]["actor"] == "Owner (API)"


def test_answers_match_the_published_description(web, shop, api, chat):
    shop.add_event()
    waiting = shop.reach("campaign")
    described = TestClient(web).get("/openapi.json").json()
    ids = {"proposal_id": waiting.id, "event_id": shop.event, "message_id": shop.chain().messages[0].id}
    counting = call("propose_stock_count", counts={"MUG": 1})
    ids["conversation_id"] = chat.ask("Count", [counting], "It waits.").conversation
    ids["run_id"] = shop.event
    checked, ids["number"], window = 0, "PO-0001", {"start": "2027-12-01", "end": "2027-12-28"}
    for path, methods in described["paths"].items():
        content = methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
        if schema := content.get("application/json", {}).get("schema"):
            answer = api.get(path.removeprefix("/api").format(**ids), params=window).raise_for_status().json()
            Draft202012Validator({**schema, "components": described["components"]}).validate(answer)
            checked += 1
    assert checked >= 9


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "/proposals/nope", None, 404, '"nope"'),
        ("GET", "/proposals/%00", None, 422, "character"),
        ("GET", "/audit?before=" + "9" * 30, None, 422, "out of range"),
        ("GET", "/export/secrets", None, 404, "There is: products"),
        ("POST", "/events", {"name": "Sale"}, 422, "start: Field required"),
        ("POST", "/clock/advance", {"to": "soon"}, 422, "not a date or time"),
        ("POST", "/retry/stores:1", None, 404, "has failed"),
        ("PATCH", "/settings", {"margin_floor": -1}, 422, "margin_floor"),
    ],
)
def test_bad_requests_get_a_sentence(api, method, path, body, status, message):
    response = api.request(method, path, json=body)
    assert response.status_code == status and message in response.json()["detail"]


def test_the_calendar_marks_an_early_order_only_for_an_event_that_buys_from_a_slow_supplier(shop, browser):
    shop.load("supplier,lead_time_days\nPotter,60\n", "sku,title,price,tags,contains\nKIT,Kit,30.00,sets,MUG x 2\n")
    shop.load("sku,tags\nRUG,floor\n")
    for tag in ("kitchen", "sets", "floor"):
        shop.add_event("2028-03-10", "2028-03-12", tag=tag, name=tag.title())
    early, usual = (browser.get(f"/calendar?month=2028-{month}").text for month in ("01", "02"))
    assert [f"Purchase orders: {name}" in early for name in ("Kitchen", "Sets", "Floor")] == [True, True, False]
    assert "Purchase orders: Floor" in usual


def test_a_crowded_month_lists_every_event_a_page_at_a_time(shop, browser):
    for number in range(27):
        shop.add_event("2028-03-10", "2028-03-10", name=f"Sale {number:02}")
    first, second = (browser.get(f"/calendar?month=2028-03&skip={skip}").text for skip in (0, 25))
    assert "23 more" in first and "Sale 24" in first and "Sale 25" not in first
    assert "Sale 25" in second and "Sale 26" in second


def test_a_title_stays_text_in_a_table_that_can_be_typed_in(shop, browser):
    shop.load('sku,title,price,supplier\nODD,"""><i>Odd",1.00,"""><u>Maker"\n')
    for path in ("/products", "/suppliers"):
        assert "&lt;u&gt;Maker" in (page := browser.get(path).text) and "<u>" not in page and "<i>" not in page
