import json

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from tminus.db import credentials
from tminus.web.api import imports


@pytest.fixture
def api(web, empty_shop):
    token = credentials.issue(empty_shop.app.db, "token", empty_shop.who)
    return TestClient(web, headers={"authorization": f"Bearer {token}"})


def test_the_api_previews_and_imports_with_a_mapping(api, empty_shop):
    sent = {
        "files": {"files": ("stock/a.csv", "Ref,Left\nMUG,4\n")},
        "data": {"choices": json.dumps({"a.csv": {"kind": "products", "columns": {"Ref": "sku", "Left": "on_hand"}}})},
    }
    preview = api.post("/api/import?preview=true", **sent).json()
    assert preview["files"][0]["first_rows"] == [{"sku": "MUG", "on_hand": "4"}] and not empty_shop.export("products")
    assert api.post("/api/import", **sent).json() == preview | {"preview": False}
    assert empty_shop.product("MUG")["on_hand"] == "4"


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ({}, "Choose a file"),
        ({"files": {"files": ("a.csv", "sku,price\nA,x\n")}}, 'a.csv: row 2, column "price"'),
        ({"files": {"files": ("a.csv", "sku\nA\n")}, "data": {"choices": '{"a.csv": {"kind": "x"}}'}}, "a.csv.kind"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(api, sent, message):
    response = api.post("/api/import", **sent)
    assert response.status_code == 422 and message in response.json()["detail"]


@pytest.mark.parametrize("path", ["/import", "/api/import"])
def test_an_upload_may_be_larger_than_other_requests_but_not_past_the_limit(api, path):
    assert api.post(path, files={"files": ("a.csv", f"sku,notes\nA,{'x' * 5 * 2**20}\n")}).status_code == 200
    past = {"content-length": str(imports.LARGEST_UPLOAD + 1)}
    assert api.post(path, files={"files": ("a.csv", "sku\nA\n")}, headers=past).status_code == 413


@pytest.mark.parametrize("path", ["/import", "/api/import"])
def test_a_strangers_upload_is_not_read(web, path):
    read = []

    def body():
        read.append(True)
        yield b"--x--"

    response = TestClient(web).post(path, content=body(), headers={"content-type": "multipart/form-data; boundary=x"})
    assert response.status_code == 401 and not read


def test_an_imported_order_has_its_page_like_any_other(api, empty_shop):
    empty_shop.load("sku\nMUG\n", "po,supplier,sku,qty\n7,Potter,MUG,3\n")
    assert "PO-0001" in api.get("/orders").text and "MUG" in api.get("/orders/PO-0001").text


def test_a_dropped_file_is_mapped_previewed_and_imported_in_the_browser(site, page, empty_shop):
    page.goto(f"{site}/sign-in/{credentials.issue(empty_shop.app.db, 'link', empty_shop.who)}")
    page.goto(f"{site}/import")
    dropped = page.evaluate_handle(
        "text => { const held = new DataTransfer(); held.items.add(new File([text], 'till.csv')); return held; }",
        "When,Ref,Qty\n01/02/2027,<b>MUG</b>,3\n",
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("no column date or sku")
    page.get_by_label("When", exact=True).select_option("date")
    expect(page.get_by_role("alert")).to_contain_text("no column sku")
    page.get_by_label("Ref", exact=True).select_option("sku")
    page.get_by_label("01/02/2027 in these files means").select_option("day-first")
    expect(page.locator(".first-rows td")).to_have_text(["2027-02-01", "<b>MUG</b>", "3"])
    assert not empty_shop.export("sales")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#imported")).to_be_visible()
    assert empty_shop.export("sales")[0]["date"] == "2027-02-01"
