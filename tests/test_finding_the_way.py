"""Pages say where things stand, and keep the merchant's place."""

import re

from clients import press, serving
from playwright.sync_api import expect

from tminus.actions import orders
from tminus.db import credentials


def test_the_overdue_steps_of_a_late_event_are_not_promised_for_days_gone_by(shop, browser):
    shop.load("sku,on_hand\nMUG,0\n")
    shop.add_event("2027-11-08", "2027-11-09")
    text = browser.get(f"/events/{shop.event}").text
    assert re.findall(r'class="t">(\S+)<', text) == ["T−3", "T−3", "T−3", "T−1", "T", "T+4"]
    assert text.count("Once the steps above are done") == 2 and " Oct " not in text


def test_an_order_is_found_by_its_number_or_its_supplier(shop, browser):
    for sku in ("RUG", "TEA"):
        shop.approve(orders.draft_order(shop.app, shop.who, {sku: "5"}).id)

    def found(q):
        return re.findall(r'href="/orders/(PO-\d+)', browser.get("/orders", params={"q": q}).text)

    assert [found(q) for q in ("weav", "po-0002", "%")] == [["PO-0001"], ["PO-0002"], []]


def test_many_failures_with_one_cause_are_folded_and_another_cause_is_not(shop, browser):
    for units in "123":
        shop.approve(orders.draft_order(shop.app, shop.who, {"RUG": units}).id)
    with shop.write() as tx:
        tx.run("UPDATE artifacts SET failures = 1, last_error = 'No storage.'")
        tx.run("UPDATE artifacts SET last_error = 'Too large.' WHERE name = 'PO-0001.csv'")
    text = browser.get("/").text
    unfolded = re.sub(r"<details.*?</details>", "", text, flags=re.DOTALL)
    assert "4 more with the same cause" in text and text.count("Retry now") == 6
    assert (unfolded.count("No storage."), unfolded.count("Too large.")) == (1, 1)


def test_saving_far_down_a_page_keeps_the_place_and_the_focus_even_through_a_redraw(shop, page):
    with serving(shop.app) as url:
        page.goto(f"{url}/sign-in/{credentials.issue(shop.app.db, 'link', shop.who)}")
        page.goto(f"{url}/setup")
        press(page, "Save", page.locator("#mail"))
        save = page.locator("#mail").get_by_role("button", name="Save", exact=True)
        expect(save).to_be_focused()
        expect(save).to_be_in_viewport()
        expect(page.get_by_role("status")).to_be_in_viewport()

        shop.set(postal_address="2 Low St")
        expect(page.get_by_label("Postal address")).to_have_value("2 Low St")
        expect(save).to_be_focused()


def test_after_a_move_old_approvals_do_not_look_in_force_and_only_undelivered_orders_can_be_cancelled(shop, browser):
    shop.add_event()
    shop.approve_until("2027-11-20")
    assert [order.status for order in shop.orders()] == ["received"]
    assert "last-day reminder" in browser.get(f"/events/{shop.event}").text
    shop.move_event("2027-12-10", "2027-12-13")
    text = browser.get(f"/events/{shop.event}").text
    assert text.count("approved before the move") == 2 and "last-day reminder" not in text
    assert "Already delivered: PO-0001" in shop.notices() and "can be cancelled" not in shop.notices()

    shop.approve(shop.reach("purchase_order").id)
    shop.move_event("2027-12-17", "2027-12-20")
    assert re.search(r"can be cancelled under Orders:\nPO-0002 with", shop.notices())


def test_files_of_one_name_on_a_timeline_say_which_is_the_newest(shop, browser):
    shop.add_event()
    shop.approve(shop.reach("price_change").id)
    shop.move_event("2027-11-27")
    shop.approve(shop.reach("price_change").id)
    text = browser.get(f"/events/{shop.event}").text
    assert text.index("approved-prices.csv (1 of 2)<") < text.index("approved-prices.csv (2 of 2, newest)<")
