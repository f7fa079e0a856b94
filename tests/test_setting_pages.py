"""Settings, counts and dates, as the pages offer them."""

import re

from clients import sign_in

from tminus.domain.settings import StoreSettings
from tminus.web.links import linked


def test_the_settings_page_has_every_setting_once(browser):
    form = browser.get("/settings").text.partition('action="/settings"')[2]
    assert sorted(re.findall(r'<(?:input|select) name="(\w+)"', form)) == sorted(StoreSettings.model_fields)


def test_a_setting_that_a_message_names_links_to_its_open_field_and_the_rest_stays_text(browser):
    assert linked("<b>country</b> (the setting sale_lift)") == (
        '&lt;b&gt;country&lt;/b&gt; (the setting <a href="/settings?show=sale_lift">Sale lift</a>)'
    )
    opened = re.findall(r"<details[^>]* open>(.*?)</details>", browser.get("/settings?show=sale_lift").text, re.S)
    assert len(opened) == 1 and 'name="sale_lift"' in opened[0]


def test_a_count_typed_into_the_products_table_is_set_and_an_untouched_one_is_not(shop, browser):
    cells = dict(re.findall(r'name="((?:was\.)?\d+\.\w+)" value="([^"]*)"', browser.get("/products").text))
    (mugs,) = (name for name, value in cells.items() if value == "230" and name[0].isdigit())
    shop.load("sku,on_hand\nJUG,7\n")
    browser.post("/rows/products", data=cells | {mugs: "200", mugs.replace("on_hand", "pack_size"): "4"})
    assert [shop.product(sku)["on_hand"] for sku in ("MUG", "JUG")] == ["200", "7"]
    assert shop.product("MUG")["pack_size"] == "4"


def test_set_up_says_when_the_sales_are_too_old_to_plan_on(empty_shop, web):
    empty_shop.load("sku,title,price\nMUG,Mug,20\n", "date,sku,quantity\n2026-11-05,MUG,3\n")
    assert "Your sales end 365 days ago" in sign_in(web, empty_shop).get("/setup").text


def test_the_calendar_shows_a_slow_suppliers_early_order(shop, browser):
    shop.load("supplier,lead_time_days\nWeaver,60\n")
    shop.add_event("2028-02-10", "2028-02-12", name="Spring")
    assert "Purchase orders: Spring" in browser.get("/calendar?month=2027-12").text
