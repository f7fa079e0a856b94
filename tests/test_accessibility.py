"""Every page that the app's routes give, in Chromium: by axe's rules, on a phone, and without a mouse."""

import re

import pytest
from clients import serving
from fastapi.routing import iter_route_contexts
from furnished import Furnished
from playwright.sync_api import expect
from programs import npm_package
from shoppers import DETAILS, Local, lines
from team import browser, new_address, quick_hashes  # noqa: F401

from tminus.actions import people
from tminus.db import credentials
from tminus.db.shop import terms
from tminus.web.access import SESSION_COOKIE

AXE_VERSION = "4.14.1"
_SERIOUS = """async (runOnly) => {
  for (const each of document.querySelectorAll("details")) each.open = true;
  const { violations } = await axe.run({ runOnly, iframes: false, resultTypes: ["violations"] });
  return violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)}`);
}"""
_CRAMPED = """() => [
  ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : []),
  ...[...document.querySelectorAll("td, th")]
    .filter((each) => each.offsetHeight > 3 * each.offsetWidth && each.offsetWidth < 60 && each.innerText.length > 20)
    .map((each) => `squeezed: ${each.innerText}`),
]"""


@pytest.fixture(scope="module")
def store(server, tmp_path_factory):
    return Furnished.stocked(server, tmp_path_factory.mktemp("pages")).furnish()


@pytest.fixture
def site(store, page):
    with serving(store.app) as url:
        session = credentials.issue(store.app.db, "session", store.owner.who)
        page.context.add_cookies([{"name": SESSION_COOKIE, "value": session, "url": url}])
        yield url


def every_page(store):
    """One address for each route that answers with a page, and one for each kind of proposal."""
    shopper = Local(store)
    shopper.page.set_details(DETAILS)
    shopper("create_checkout", checkout=lines(MUG=1))
    with store.read() as tx:
        real = {"key": terms.get(tx).display_key, "cart_id": shopper.shopper.cart_id}
        real["order_id"] = tx.value("SELECT id FROM shop_orders WHERE number IS NOT NULL")
        kinds = tx.column("SELECT min(id) FROM proposals GROUP BY kind")
    paths = [
        people.invite(store.app, store.who, "", new_address("Ivy"), "viewer", "", "Ivy").link,
        f"/proposals/{store.ids['proposal_id']}?edit=1",
        "/storefront/listing?sku=MUG",
        "/customer-data?q=ann@example.com",
        *(f"/proposals/{each}" for each in kinds),
    ]
    for route in iter_route_contexts(browser(store.app).app.routes):
        if "GET" in (route.methods or ()) and not re.search(r"^/api/|^/openapi|/live$|/mcp$", route.path):
            values = {name: store.values[store.key_for(route.path, name)] for name in re.findall(r"{(\w+)", route.path)}
            paths.append(route.path.replace(":path}", "}").format(**values | real))
    # The same page from two addresses is looked at once, and a mail's own HTML is not ours to frame.
    answers = {path: store.owner.browser.get(path) for path in ["/sign-in", *paths]}
    assert [path for path, answer in answers.items() if answer.status_code >= 500] == []
    return list({answer.text: path for path, answer in answers.items() if "/static/" in answer.text}.values())


def test_no_page_has_a_serious_fault_in_light_or_dark_or_is_cramped_on_a_phone(store, site, page):
    axe, faults = (npm_package("axe-core", AXE_VERSION) / "axe.min.js").read_text(), {}
    paths = every_page(store)
    for path in paths:
        page.goto(site + path)
        page.evaluate(axe)
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 900, "height": 700})
        found = page.evaluate(_SERIOUS, ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"])
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 360, "height": 700})
        # Only these depend on colours and sizes.
        found += page.evaluate(_SERIOUS, ["color-contrast", "link-in-text-block", "scrollable-region-focusable"])
        if found := found + page.evaluate(_CRAMPED):
            faults[path] = found
    assert faults == {}
    assert len(paths) > 40 and any("/display/" in each for each in paths)


def tab_to(page, name):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").startswith(name):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    pytest.fail(f"The Tab key never reaches {name}")


def test_a_proposal_is_opened_and_approved_by_keyboard_alone(store, site, page):
    waiting = store.show(store.ids["proposal_id"])
    page.goto(site)
    for name in (waiting.title, "Approve"):
        tab_to(page, name)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Placed")
    assert store.show(waiting.id).status == "approved"


def test_the_top_bar_is_one_line_and_a_phone_has_stop_and_every_section_in_reach(shop, page):
    with serving(shop.app) as url:
        page.goto(f"{url}/sign-in/{credentials.issue(shop.app.db, 'link', shop.who)}")
        page.set_viewport_size({"width": 900, "height": 700})
        assert page.locator(".top").bounding_box()["height"] < 60
        page.set_viewport_size({"width": 360, "height": 700})
        page.get_by_role("button", name="More").press("Enter")
        page.get_by_role("link", name="Set-up").click()
        page.get_by_role("link", name="Add your first event").focus()
        assert page.evaluate("scrollY") > 700
        expect(page.get_by_role("button", name="Stop")).to_be_in_viewport()
