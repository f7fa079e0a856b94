"""Invitations, passwords, sessions, and what stands in front of every page."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mailbox_server import Mailbox
from shop import Shop
from team import JSON, PASSWORD, Person, browser, new_address, quick_hashes, refusal, sign_in, with_token  # noqa: F401

from tminus.actions import accounts, connections, orders, passwords, people
from tminus.app import open_app
from tminus.config import Config
from tminus.domain.rights import TooManyTries, Unproven
from tminus.web.first_run import first_run_secret
from tminus.web.sessions import own_path

NEW = "four green jugs"


@pytest.fixture
def store(live, tmp_path):
    """Empty, on a clock that the test sets, with a mail server."""
    return Shop(live.app, tmp_path, clock=live.clock)


@contextmanager
def another_process(app, **config):
    with open_app(
        Config(**{"home": app.config.home, "database_url": app.db.address()} | config), app.db.clock
    ) as other:
        yield other


def link_in(mail):
    return re.search(r"https://tminus\.example(/\S+)", mail.get_content())[1]


def test_an_invitation_comes_by_mail_works_once_and_is_kept_nowhere_that_a_viewer_reads(store, mailbox):
    ann, email, guest = Person(store, "Ann", "owner"), new_address("bob"), browser(store.app)
    ann.post("/people", email=f" {email.upper()} ", role="approver", limit="2500")
    link = link_in(*mailbox.to(email))
    assert link in ann.browser.get("/people").text and link not in ann.browser.get("/people").text
    assert link[6:] not in store.export_text("audit") and store.export("mail") == []
    assert sign_in(guest, email).status_code == 401
    assert ["up to $2,500.00" in guest.get(link).text for _ in range(2)] == [True, True]
    assert guest.post(link, data={"password": "short"}).status_code == 422
    assert 'called "ANN" already' in refusal(guest.post(link, data={"name": "ANN"}, headers=JSON))[1]
    assert "Signed in as Bob" in guest.post(link, data={"name": "Bob", "password": PASSWORD}).text
    assert browser(store.app).post(link, data={"password": NEW}).status_code == 401
    assert sign_in(browser(store.app), email.upper()).status_code == 200


def test_an_invitation_ends_after_a_week_when_sent_again_or_when_withdrawn(store):
    def invite():
        return people.invite(store.app, store.who, "", email, "viewer").link

    def opens(link):
        return browser(store.app).get(link).status_code == 200

    email = new_address("bob")
    first, second = invite(), invite()
    assert (opens(first), opens(second)) == (False, True)
    people.remove(store.app, store.who, email)
    third = invite()
    assert (opens(second), opens(third)) == (False, True)
    store.clock.now += timedelta(7)
    assert not opens(third)


def test_an_invitation_that_cannot_be_mailed_still_gives_its_link(store, mailbox):
    email = new_address("bob")
    mailbox.answers[email] = "550 No such user"
    invited = people.invite(store.app, store.who, "", email, "viewer")
    assert "550 No such user" in invited.outcome and browser(store.app).get(invited.link).status_code == 200


def test_inviting_somebody_gives_no_way_into_their_account(shop, empty_shop):
    ann = Person(shop, "Ann", "owner")
    link = people.invite(shop.app, empty_shop.who, "", ann.email, "viewer").link
    assert browser(shop.app).post(link, data={"password": NEW}).status_code == 401
    assert ann.browser.get(f"/in/{empty_shop.id}/").status_code == 401
    assert empty_shop.name in browser(shop.app).post(link, data={"password": PASSWORD}).text


def test_one_person_has_a_role_in_each_store_and_a_stale_tab_changes_neither(shop, empty_shop):
    ann = Person(shop, "Ann", "owner")
    Person(empty_shop, "Ann", "viewer", email=ann.email)
    assert f'href="/in/{empty_shop.id}/"' in ann.browser.get("/account").text
    assert empty_shop.name in ann.browser.get(f"/in/{empty_shop.id}/").text and ann.post("/settings").status_code == 403
    ann.browser.get(f"/in/{shop.id}/")
    stale = ann.browser.post("/settings", data={"margin_floor": "1"}, headers={"tminus-store": str(empty_shop.id)})
    assert stale.status_code == 409 and ann.post("/settings").status_code == 200
    people.remove(shop.app, empty_shop.who, ann.email)
    assert shop.name in ann.browser.get("/").text and sign_in(browser(shop.app), ann.email).status_code == 200


@pytest.mark.parametrize("names_the_store", [True, False])
def test_a_link_opened_signed_out_leads_through_sign_in_to_its_page_and_approves_nothing(
    shop, empty_shop, names_the_store
):
    email = Person(empty_shop, "Ann", "owner").email if names_the_store else None
    ann, phone = Person(shop, "Ann", "owner", email=email), browser(shop.app)
    order = orders.draft_order(shop.app, shop.who, {"RUG": "5"}).id
    asked = phone.get(f"/in/{shop.id}" * names_the_store + f"/proposals/{order}?q=RUG")
    fields = {"next": re.search(r'name="next" value="(.*?)"', asked.text)[1], "email": ann.email, "password": PASSWORD}
    landed = phone.post("/sign-in", data=fields)
    assert asked.status_code == 401 and str(landed.url).endswith(f"testserver/proposals/{order}?q=RUG")
    assert "from Weaver" in landed.text and shop.show(order).status == "open"


@given(st.text("/\\\t\n\r:@.e%") | st.text())
def test_the_way_back_after_sign_in_never_leaves_the_site(typed):
    assert re.fullmatch(r"/(?!/)[^\\\s]*", own_path(typed)) and own_path(typed).isascii()


def test_a_session_ends_after_thirty_days_or_when_signed_out_everywhere(store):
    ann, phone = Person(store, "Ann", "owner"), browser(store.app)
    store.clock.now += timedelta(29)
    sign_in(phone, ann.email)
    assert ann.browser.get("/").status_code == 200
    store.clock.now += timedelta(1)
    assert (ann.browser.get("/").status_code, phone.get("/").status_code) == (401, 200)
    sign_in(ann.browser, ann.email)
    ann.post("/account/sign-out")
    assert phone.get("/").status_code == 401


def test_a_new_password_takes_the_old_one_and_ends_every_other_session(empty_shop):
    ann, phone = Person(empty_shop, "Ann", "viewer"), browser(empty_shop.app)
    sign_in(phone, ann.email)
    assert ann.post("/account/password", old=NEW, password=NEW).status_code == 401
    assert ann.post("/account/password", old=PASSWORD, password="caf\u00e9 au lait").status_code == 200
    assert (ann.browser.get("/").status_code, phone.get("/").status_code) == (200, 401)
    assert [sign_in(phone, ann.email, each).status_code for each in (PASSWORD, "cafe\u0301 au lait")] == [401, 200]


def test_a_sign_in_overtaken_by_a_change_of_password_gets_no_session(empty_shop, monkeypatch):
    ann, prove = Person(empty_shop, "Ann", "owner"), passwords.prove

    def slow(*given):
        proven = prove(*given)
        accounts.recover(ann.app, accounts.recovery_link(ann.app, empty_shop.who, "", ann.email)[9:], NEW)
        return proven

    monkeypatch.setattr(passwords, "prove", slow)
    with pytest.raises(Unproven, match="just been changed"):
        accounts.sign_in(ann.app, ann.email, PASSWORD, ann.email)


@pytest.mark.parametrize("weak", ["", "nine char", "x" * 201, "aaaaaaaaaaaa", "Password123!", "1234567890"])
def test_a_weak_password_is_refused(empty_shop, weak):
    assert Person(empty_shop, "Ann", "owner").post("/account/password", old=PASSWORD, password=weak).status_code == 422


def test_a_forgotten_password_is_recovered_by_a_mail_that_works_once_within_an_hour(store, mailbox):
    ann, phone, nobody = Person(store, "Ann", "owner"), browser(store.app), new_address("nobody")
    assert len({phone.post("/recover", data={"email": each}).text for each in (ann.email, nobody)}) == 1
    store.clock.now += timedelta(hours=1)
    phone.post("/recover", data={"email": ann.email}, headers={"host": "127.0.0.9"})
    _, late, link = map(link_in, mailbox.to(ann.email))
    assert (phone.get(late).status_code, phone.get(link).status_code, mailbox.to(nobody)) == (401, 200, [])
    assert "Signed in as Ann" in phone.post(link, data={"password": NEW}).text
    assert phone.post(link, data={"password": PASSWORD}).status_code == ann.browser.get("/").status_code == 401
    assert [phone.post("/recover", data={"email": ann.email}).status_code for _ in range(3)] == [200, 200, 429]


def test_one_stores_mail_server_never_sees_a_link_that_opens_another_store(store, live, mailbox):
    ann = Person(store, "Ann", "viewer")
    with Mailbox() as own:
        connections.connect_mail(store.app, store.who, "127.0.0.1", str(own.port), "", "")
        accounts.mail_recovery_link(store.app, ann.email)
        Person(live, "Ann", "owner", email=ann.email)
        store.set(public_url="https://elsewhere.example")
        accounts.mail_recovery_link(store.app, ann.email)
        (earlier,) = own.to(ann.email)
    opens = [browser(store.app).get(link_in(each)).status_code for each in (earlier, mailbox.to(ann.email)[-1])]
    assert opens == [401, 200] and "no-reply@tminus.example" in mailbox.to(ann.email)[-1]["from"]


@pytest.mark.parametrize("by_mail", [True, False])
def test_somebody_whose_address_another_store_took_first_gets_it_back(store, live, mailbox, by_mail):
    squatter, phone = Person(store, "Ann", "viewer"), browser(store.app)
    with Mailbox() as own:
        connections.connect_mail(store.app, store.who, "127.0.0.1", str(own.port), "", "")
        invitation = people.invite(live.app, live.who, "", squatter.email, "owner").link
        accounts.mail_recovery_link(store.app, squatter.email)
    printed = accounts.recovery_link(live.app, live.who, "", squatter.email)
    phone.post(link_in(mailbox.to(squatter.email)[-1]) if by_mail else printed, data={"password": NEW})
    assert live.name in phone.post(invitation, data={"password": NEW}).text and own.received == []
    assert squatter.browser.get("/").status_code == sign_in(squatter.browser, squatter.email).status_code == 401


def test_a_wrong_password_and_an_unknown_address_get_the_same_answer(empty_shop):
    ann, client = Person(empty_shop, "Ann", "owner"), browser(empty_shop.app)
    tries = [(ann.email, NEW), (ann.email, ""), (ann.email, "\0" * 5000), ("nobody@shop.example", NEW), ("\0", NEW)]
    assert {refusal(sign_in(client, *each)) for each in tries} == {
        (401, "That address and password do not go together.")
    }


def test_five_wrong_passwords_close_the_door_in_every_process_but_only_to_that_place_and_for_a_while(store):
    ann = Person(store, "Ann", "owner")

    def guess(app):
        with pytest.raises((Unproven, TooManyTries)) as caught:
            accounts.sign_in(app, ann.email, NEW, "there")
        return caught.type

    with another_process(store.app) as other, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(guess, [store.app, other] * 55)).count(Unproven) == 5
    shut = sign_in(browser(store.app, "there"), ann.email)
    assert (shut.status_code, shut.headers["retry-after"]) == (429, "900")
    assert {sign_in(ann.browser, ann.email).status_code for _ in range(7)} == {200}
    store.clock.now += timedelta(minutes=15)
    assert sign_in(browser(store.app, "there"), ann.email).status_code == 200


def test_tries_are_limited_for_one_place_over_many_accounts_and_one_account_from_many_places(empty_shop):
    def refused_at(tries):
        for number, (email, place) in enumerate(tries):
            with pytest.raises((Unproven, TooManyTries)) as caught:
                accounts.sign_in(empty_shop.app, email, NEW, place)
            if caught.type is TooManyTries:
                return number
        return None

    assert refused_at((new_address("a"), empty_shop.name) for _ in range(40)) == 30
    assert refused_at((empty_shop.name, new_address("a")) for _ in range(110)) == 100


@pytest.mark.parametrize("headers", [{"origin": "null"}, {"sec-fetch-site": "cross-site"}])
def test_another_site_cannot_sign_somebody_in(empty_shop, headers):
    ann, client = Person(empty_shop, "Ann", "owner"), browser(empty_shop.app, headers=headers)
    assert sign_in(client, ann.email).status_code == 403 and not client.cookies


def test_it_answers_only_to_its_own_names(store):
    def answers(host):
        return browser(store.app).get("/sign-in", headers={"host": host}).status_code == 200

    own = f"shop{store.id}.example"
    assert not answers(own)
    store.set(public_url=f"https://{own}")
    assert all(map(answers, [own, "localhost:8714", "127.0.0.1:1", "[::1]:8714", "TMinus.example"]))
    others = ["other.example", "example", "tminus.example.other.example", "a@localhost", "localhost/x", "[", ""]
    assert not any(map(answers, others))


@pytest.mark.parametrize("host", ["tminus.example", "127.0.0.1:8714"])
def test_behind_an_https_proxy_forms_work_and_the_cookie_never_goes_over_http(store, host):
    ann = Person(store, "Ann", "owner")
    proxied = browser(store.app, headers={"host": host, "origin": "https://tminus.example"})
    answer = sign_in(proxied, ann.email)
    assert all(word in answer.headers["set-cookie"] for word in ("Secure", "HttpOnly", "SameSite=lax"))
    assert ("strict-transport-security" in answer.headers) == (host == "tminus.example")
    assert "Secure" not in sign_in(ann.browser, ann.email).headers["set-cookie"]


def test_first_run_ends_with_an_owner_who_can_sign_in_whichever_process_is_asked(server, database_url):
    fields = {"name": "Mugs", "currency": "usd", "timezone": "UTC", "person": "Ann", "email": "ann@mugs.example"}
    with (
        another_process(server, database_url=database_url) as app,
        another_process(server, database_url=database_url) as other,
    ):
        link, client = f"/start/{first_run_secret(other)}", browser(app)
        assert client.post(f"{link}x", data=fields | {"password": PASSWORD}).status_code == 401
        assert client.post(link, data=fields | {"password": "short"}).status_code == 422
        assert "Signed in as Ann" in client.post(link, data=fields | {"password": PASSWORD}).text
        assert client.get(link).status_code == 401
        client.post("/sign-out")
        assert sign_in(client, "ann@mugs.example").status_code == client.get("/people").status_code == 200


def test_a_credential_with_only_what_format_0002_stored_can_still_do_everything(empty_shop):
    with empty_shop.write() as tx:
        tx.run(
            """INSERT INTO credentials (secret_hash, kind, person, expires_at)
               SELECT sha256(convert_to(kind || %s, 'utf8')), kind, 'Old', '2999-01-01'
               FROM unnest(ARRAY['link', 'session', 'token']) kind""",
            [str(empty_shop.id)],
        )
    by_link, by_cookie = (
        browser(empty_shop.app),
        browser(empty_shop.app, cookies={"tminus_session": f"session{tx.store.id}"}),
    )
    by_link.get(f"/sign-in/link{empty_shop.id}")
    for number, client in enumerate([by_link, by_cookie, with_token(empty_shop.app, f"token{empty_shop.id}")]):
        assert client.patch("/api/settings", json={"margin_floor": number}, headers=JSON).status_code == 200
    assert "invite yourself" in by_link.get("/account").text
