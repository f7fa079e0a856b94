"""Roles, spending limits, a second approver, and what a token may do."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from team import Person, quick_hashes, refusal, with_token  # noqa: F401

from tminus.actions import decisions, orders, people, rehearsals, terms
from tminus.actions.forms import submit
from tminus.db import credentials, proposals
from tminus.db.terms import Search
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.rights import Forbidden
from tminus.tools.purchase_order import PlaceOrder


def order_of(shop, rugs):
    """A rug costs $20."""
    return orders.draft_order(shop.app, shop.who, {"RUG": str(rugs)}).id


@pytest.fixture
def pair(shop):
    shop.set(second_approval_above=1000)
    return Person(shop, "Ann", "owner"), Person(shop, "Bob", "approver", 5000)


def test_an_approver_approves_up_to_their_limit_by_page_or_token_and_no_further(shop):
    Person(shop, "Ann", "owner")
    bob, dear = Person(shop, "Bob", "approver", 1000), order_of(shop, 51)
    too_much = (403, "This costs $1,020.00, above your limit of $1,000.00.")
    assert refusal(bob.approve(dear)) == refusal(bob.api("decide").post(f"/api/proposals/{dear}/approve")) == too_much
    page = bob.browser.get(f"/proposals/{dear}").text
    assert "This amount needs Ann." in page and "/approve" not in page and "/reject" in page
    edited = bob.post(f"/proposals/{dear}/edit", RUG="50").json()["location"].rpartition("/")[2]
    assert bob.approve(edited).status_code == 200 and [each.total for each in shop.orders()] == [1000]


def test_a_persons_own_form_is_held_to_their_limit_too(shop):
    bob, drafted = Person(shop, "Bob", "approver", 1000), order_of(shop, 51)

    def fill_in(tx):
        return PlaceOrder().change(tx, proposals.get(tx, drafted)), None

    with pytest.raises(Forbidden, match="above your limit"):
        submit(shop.app, bob.who, PlaceOrder(), fill_in)
    with pytest.raises(Forbidden, match="may decide"):
        orders.count_stock(shop.app, bob.who.at_most("propose"), {"RUG": "1"})
    assert shop.orders() == [] and [each.id for each in shop.inbox()] == [drafted]


def test_an_approver_cannot_get_under_their_limit_by_lowering_a_cost(shop):
    bob, rugs = Person(shop, "Bob", "approver", 1000), Search(text="RUG")
    with pytest.raises(Forbidden, match="only an owner"):
        terms.edit_products(shop.app, bob.who, rugs, {"cost": "1"})
    terms.edit_products(shop.app, bob.who, rugs, {"pack_size": "2"})
    assert (shop.product("RUG")["cost"], shop.product("RUG")["pack_size"]) == ("20.00", "2")


def test_above_the_amount_nothing_is_ordered_until_a_second_person_approves(shop, pair):
    (ann, bob), order = pair, order_of(shop, 51)
    assert shop.show(order).still_to_approve == "This amount needs two people. It waits for Ann and Bob."
    assert ann.approve(order).json() == {"location": f"/proposals/{order}"} and shop.orders() == []
    page = ann.browser.get(f"/proposals/{order}").text
    assert "Ann (web) has approved it. Bob must still approve." in page and "/approve" not in page
    assert "1 of 2 approvals" in bob.browser.get("/").text
    bob.approve(order)
    assert len(shop.orders()) == 1 and shop.show(order).decided_by == "Ann (web) and Bob (web)"


def test_at_the_amount_one_person_is_enough(shop, pair):
    pair[1].approve(order_of(shop, 50))
    assert len(shop.orders()) == 1


def test_one_person_is_never_two_whichever_tokens_they_hold(shop, pair):
    (ann, _), order = pair, order_of(shop, 51)
    path = f"/api/proposals/{order}/approve"
    assert ann.api("decide").post(path).json()["status"] == "open"
    assert [ann.approve(order).status_code, ann.api("decide").post(path).status_code] == [409, 409]
    assert with_token(shop.app, credentials.issue(shop.app.db, "token", shop.who)).post(path).status_code == 403
    with pytest.raises(Forbidden, match="needs two people"):
        shop.approve(order)
    assert shop.orders() == []


def test_each_of_the_two_must_be_within_their_own_limit(shop, pair):
    (ann, bob), order = pair, order_of(shop, 251)
    ann.approve(order)
    assert bob.approve(order).status_code == 403 and "Too few may approve it" in shop.show(order).still_to_approve


def test_an_edit_needs_both_approvals_again(shop, pair):
    (ann, bob), order = pair, order_of(shop, 51)
    ann.approve(order)
    edited = decisions.decide(shop.app, bob.who, order, "edit", edits={"RUG": "200"}).id
    bob.approve(edited)
    assert shop.orders() == [] and bob.approve(order).status_code == 409
    ann.approve(edited)
    assert [each.total for each in shop.orders()] == [4000]


@pytest.mark.parametrize("change", [("viewer", None), ("approver", "1019.99"), None])
def test_a_first_approval_falls_with_the_right_to_give_it(shop, pair, change):
    (ann, bob), order = pair, order_of(shop, 51)
    bob.approve(order)
    if change:
        people.change_role(shop.app, ann.who, bob.email, *change)
    else:
        people.remove(shop.app, ann.who, bob.email)
    ann.approve(order)
    # As he was when a request of his began, before the change.
    with pytest.raises(Forbidden):
        decisions.decide(shop.app, bob.who, order, "approve")
    assert shop.orders() == []


def test_approvals_at_the_same_moment_place_one_order_and_only_with_two_people(shop, pair):
    def approve(who, order):
        with suppress(Conflict):
            decisions.decide(shop.app, who, order, "approve")

    ann, bob = (each.who for each in pair)
    with ThreadPoolExecutor(6) as threads:
        for placed in range(3):
            order = order_of(shop, 51)
            list(threads.map(approve, [ann] * 6, [order] * 6))
            assert len(shop.orders()) == placed
            order = shop.edit(order, RUG="52").id
            list(threads.map(approve, [ann, bob] * 3, [order] * 6))
            assert len(shop.orders()) == placed + 1


def test_a_rehearsal_on_a_copy_plays_through_without_a_second_approver(shop):
    shop.set(second_approval_above=1)
    played = rehearsals.rehearse(shop.app, shop.who, shop.add_event())
    with shop.app.db.read(played.store_id) as tx:
        assert {each.status for each in proposals.of_event(tx, played.event_id)} == {"approved"}


def test_a_session_on_a_copy_has_its_holders_role_and_ends_with_their_removal(shop):
    bob = Person(shop, "Bob", "approver")
    bob.post(f"/events/{shop.add_event()}/rehearse")
    assert "A copy of your store" in bob.browser.get("/").text and bob.post("/settings").status_code == 403
    people.remove(shop.app, shop.who, bob.email)
    assert bob.browser.get("/").status_code == 401


def test_a_token_that_may_propose_drafts_and_never_decides(shop):
    agent = Person(shop, "Ann", "owner").api("propose")
    order = agent.post("/api/orders", json={"units": {"RUG": 5}}).json()["id"]
    for verdict in ("approve", "reject", "redraft"):
        assert agent.post(f"/api/proposals/{order}/{verdict}").status_code == 403
    assert agent.post("/api/counts", json={"units": {"RUG": 5}}).status_code == 403
    assert shop.show(order).status == "open"


def test_a_token_is_shown_once_is_listed_and_stops_when_revoked(shop):
    ann, vic = Person(shop, "Ann", "owner"), Person(shop, "Vic", "viewer")
    assert vic.post("/account/tokens", scope="decide", label="Robot").status_code == 403
    vic.post("/account/tokens", scope="read", label="Robot")
    token = re.search(r"<code>([\w-]{43})</code>", vic.browser.get("/account").text)[1]
    assert with_token(shop.app, token).get("/api/inbox").status_code == 200
    assert token not in vic.browser.get("/account").text + shop.export_text("audit")
    ann.api("decide")
    his, every = (re.findall(r"/account/tokens/\d+/revoke", each.browser.get("/account").text) for each in (vic, ann))
    assert "last used" in vic.browser.get("/account").text and his == every[:1]
    assert vic.post(every[1]).status_code == 404 and ann.post(his[0]).status_code == 200
    assert with_token(shop.app, token).get("/api/inbox").status_code == 401


def test_a_token_follows_its_holders_role_and_makes_no_other_token(shop):
    Person(shop, "Ann", "owner")
    bob = Person(shop, "Bob", "owner")
    api = bob.api("own")
    assert api.post("/account/tokens", data={"scope": "read"}).status_code == 403
    assert api.post("/people", data={"role": "owner", "email": "x@shop.example"}).status_code == 403
    people.change_role(shop.app, shop.who, bob.email, "viewer", None)
    assert api.post(f"/api/proposals/{order_of(shop, 1)}/approve").status_code == 403
    people.remove(shop.app, shop.who, bob.email)
    Person(shop, "Bob", "owner", email=bob.email)
    assert api.get("/api/inbox").status_code == bob.browser.get("/").status_code == 401


def test_a_store_keeps_an_owner_even_when_two_remove_each_other(empty_shop):
    ann, bob = Person(empty_shop, "Ann", "owner"), Person(empty_shop, "Bob", "owner")

    def remove(one, other):
        with suppress(Conflict):
            return people.remove(empty_shop.app, one.who, other.email)

    with ThreadPoolExecutor() as threads:
        outcomes = list(threads.map(remove, [ann, bob], [bob, ann]))
    assert outcomes.count(None) == 1
    left = ann if outcomes[0] else bob
    assert "only owner" in refusal(left.post("/people/change", email=left.email, role="viewer"))[1]


@pytest.mark.parametrize("limit", ["1,000", "1.000", "-5", "NaN", "1e9", "9" * 30, "\0"])
def test_a_limit_that_could_be_misread_is_refused(empty_shop, limit):
    with pytest.raises(Refusal, match="not an amount"):
        people.invite(empty_shop.app, empty_shop.who, "", "bob@shop.example", "approver", limit)
