"""People and tokens in the terminal, and in Chromium at a phone's width."""

import pytest
from clients import fill, press
from playwright.sync_api import expect
from team import PASSWORD, Person, browser, new_address, quick_hashes, with_token  # noqa: F401

from tminus.actions import orders
from tminus.domain.refusal import Refusal


def test_people_are_invited_changed_reset_and_removed_by_command(shop):
    run, email, client = shop.terminal.json, new_address("bob"), browser(shop.app)
    link = run("people", "invite", email, "--role", "approver", "--limit", "500")["link"]
    assert "approver (invited)  500.00" in shop.command("people", "list")
    with pytest.raises(Refusal, match="not accepted"):
        run("token", "--for", email)
    client.post(link, data={"password": PASSWORD})
    assert "up to $500.00" in run("people", "set", email.upper(), "--role", "approver")["outcome"]
    run("people", "set", email, "--limit", "")
    assert [(each["joined"], each["spending_limit"]) for each in run("people", "list")] == [(True, None)]
    assert client.post(run("people", "reset", email)["link"], data={"password": "four green jugs"}).status_code == 200
    run("people", "remove", email)
    assert "Nobody has an account" in shop.command("people", "list")


def test_tokens_are_made_listed_and_revoked_by_command(shop):
    def may_set(token):
        return with_token(shop.app, token["token"]).patch("/api/settings", json={}).status_code

    run, vic = shop.terminal.json, Person(shop, "Vic", "viewer")
    made = [
        run("token"),
        run("token", "--scope", "decide", "--label", "Till", "--days", 2),
        run("token", "--for", vic.email),
    ]
    assert list(map(may_set, made)) == [200, 403, 403]
    listed = run("tokens", "list")
    assert [(each["scope"], each["email"]) for each in listed] == [("own", None), ("decide", None), ("read", vic.email)]
    assert "Till" in shop.command("tokens", "list")
    run("tokens", "revoke", listed[0]["id"])
    assert list(map(may_set, made)) == [401, 403, 403]
    for refused in (["--for", vic.email, "--scope", "decide"], ["--days", 366]):
        with pytest.raises(Refusal):
            run("token", *refused)


def test_an_owner_invites_an_approver_and_both_approve_an_order_on_a_phone(shop, site, page):
    shop.set(second_approval_above=1000)
    ann, order = Person(shop, "Ann", "owner"), orders.draft_order(shop.app, shop.who, {"RUG": "60"}).id
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site}/in/{shop.id}/proposals/{order}")
    fill(page, {"Email": ann.email, "Password": "not her password"})
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("do not go together")
    fill(page, {"Password": PASSWORD})
    press(page, "Sign in")
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Too few may approve it")

    page.goto(f"{site}/people")
    fill(page.locator("form.card"), {"Email": new_address("bob"), "Name": "Bob", "Limit per order": "2000"})
    press(page, "Invite")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.goto(page.locator(".shown-once code").inner_text())
    fill(page, {"Choose a password": PASSWORD})
    press(page, "Join")
    page.get_by_role("link", name="1 of 2 approvals").click()
    press(page, "Approve")
    assert shop.show(order).decided_by == "Ann (web) and Bob (web)" and len(shop.orders()) == 1
