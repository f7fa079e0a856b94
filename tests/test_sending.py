"""Sending at scale: connections, limits, stopping, suppression, TLS, and a real mail server."""

import ssl
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from mailbox_server import Mailbox, free_port
from processes import eventually
from programs import running

from tminus.actions import connections, documents, sales
from tminus.actions.checks import check
from tminus.actions.customers import suppress_address
from tminus.domain.refusal import Refusal


def ready(shop, readers=0):
    shop.load(
        "email,name,accepts_marketing\nann@example.com,<i>Ann Lee,yes\n"
        + "".join(f"r{n}@example.com,,yes\n" for n in range(readers))
    )
    shop.add_event()
    shop.approve_until("2027-11-26T08:00")
    return shop


def tally(shop):
    return Counter(row["status"] for row in shop.export("mail", kind="campaign"))


def test_each_reader_is_greeted_by_name_over_several_connections(live, mailbox):
    peers = set()
    ready(live, 200)
    mailbox.on_data = lambda address, server: peers.add(server.session.peer)
    live.advance_to("2027-11-26T09:00")
    assert tally(live) == {"sent": 203} and len(set(mailbox.subscribers())) == 203 and len(peers) == 4
    ann, bob = (mailbox.to(f"{name}@example.com")[0] for name in ("ann", "bob"))
    assert (
        "Hello &lt;i&gt;Ann," in ann.get_body(["html"]).get_content()
        and "Hello," in bob.get_body(["plain"]).get_content()
    )


def test_mail_never_goes_faster_than_the_rate_limit(live, mailbox):
    ready(live, 37).set(mail_per_second=25)
    began = time.monotonic()
    live.advance_to("2027-11-26T09:00")
    # From the start rather than from the first mail, so that a busy machine cannot shorten it.
    assert len(mailbox.subscribers()) == 40 and time.monotonic() - began > 1.3


def test_the_stop_button_ends_a_campaign_in_mid_send_and_everyone_is_accounted_for(live, mailbox):
    ready(live, 997).set(mail_per_second=50)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(live.advance_to, "2027-11-26T09:00")
        going = eventually(
            lambda: [each for each in live.chain().messages if each.kind == "campaign" and each.tally.get("sent")]
        )
        sales.stop_sending(live.app, live.who, going[0].id)
        sending.result()
    counted = tally(live)
    assert counted["sent"] == len(mailbox.subscribers()) < 1000 == counted["sent"] + counted["skipped"]


def test_an_address_that_does_not_exist_is_suppressed_but_one_refused_by_policy_is_not(live, mailbox):
    mailbox.answers = {"ann@example.com": "550 5.1.1 No such user", "bob@example.com": "550 5.7.1 Looks like spam"}
    ready(live).advance_to("2027-11-27")
    suppress_address(live.app, live.who, "CAT@example.com")
    live.add_event("2027-12-10", "2027-12-11", name="Next")
    assert live.reach("campaign").title == "Mail 1 subscriber"


def test_a_server_that_refuses_everyone_does_not_use_up_the_audience(live, mailbox):
    ready(live, 197)
    mailbox.answers = dict.fromkeys((f"r{n}@example.com" for n in range(197)), "554 Relay denied")
    live.advance_to("2027-11-26T09:00")
    assert tally(live)["queued"] > 160 and "Relay denied" in live.status().failing[0].cause


def test_a_provider_that_hangs_up_after_some_mails_is_simply_dialled_again(live, mailbox):
    ready(live, 147)
    sent = Counter()

    def hang_up(address, server):
        sent[server] += 1
        if sent[server] == 15:
            server.loop.call_soon(server.transport.close)

    mailbox.on_data = hang_up
    live.advance_to("2027-11-26T09:00")
    assert tally(live)["queued"] == 0 and len(set(mailbox.subscribers())) == len(mailbox.subscribers()) == 150


def test_a_second_campaign_within_sixteen_hours_skips_those_who_got_the_first_and_says_how_many(shop):
    shop.add_event()
    shop.approve_until("2027-11-20")
    shop.load("email,accepts_marketing\nnew@example.com,yes\n")
    shop.add_event("2027-11-26", "2027-11-27", name="Second")
    assert "Another campaign" in " ".join(shop.reach("campaign").warnings)
    shop.approve_until("2027-11-27")
    assert tally(shop) == {"sent": 4, "skipped": 3}
    assert "skips the 3 who had another campaign within 16 hours" in shop.audit("verified")[-1].text


@pytest.mark.parametrize(
    "url", ["http://shop.example", "https://localhost:8714", "https://192.168.1.4", "https://till.local"]
)
def test_a_campaign_is_refused_while_its_unsubscribe_address_is_not_public(live, url):
    live.set(public_url=url)
    live.add_event()
    with pytest.raises(Refusal, match="public https address"):
        live.approve(live.reach("campaign").id)


@pytest.mark.parametrize(("service", "tag"), [("Klaviyo", "{% unsubscribe_link %}"), ("mailchimp", "*|UNSUB|*")])
def test_the_audience_and_the_html_can_be_taken_to_another_service_instead(live, mailbox, service, tag):
    live.set(campaigns_via=service)
    live.load("sku,title\nRUG,{{ 7*7 }} *|X|*\n")
    ready(live).load("email,accepts_marketing\nbob@example.com,no\n")
    live.advance_to("2027-11-27")
    *_, people, html = (
        documents.read_artifact(live.app, live.id, each.id)[1].decode() for each in live.chain().steps[2].artifacts
    )
    assert "ann@example.com" in people and "bob@" not in people and mailbox.subscribers() == []
    assert tag in html and "{{" not in html and "*|X" not in html and f"from {service.title()} now" in live.notices()


def test_a_password_goes_only_over_verified_tls_and_is_stored_encrypted(live, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def sign_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"p@ss:word", handled=False)

    with Mailbox(tls_context=context, require_starttls=True, auth_required=True, authenticator=sign_in) as strict:
        connections.connect_mail(live.app, live.who, "127.0.0.1", str(strict.port), "me", "p@ss:word")
        assert "CERTIFICATE_VERIFY_FAILED" in check(live.app, live.id, "mail").failed
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert (
            check(live.app, live.id, "mail", send_mail=True).failed is None and len(strict.to("me@shop.example")) == 1
        )
    with live.read() as tx:
        assert b"word" not in tx.value("SELECT sealed FROM services") and "word" not in live.export_text("audit")


def test_mailpit_gets_one_mail_for_each_reader_though_it_puts_some_off(live):
    smtp, web = free_port(), f"127.0.0.1:{free_port()}"
    options = ("--disable-version-check", "--smtp-disable-rdns", "--enable-chaos", "--max", "0")
    with running(
        "mailpit", "mailpit", "--smtp", f"127.0.0.1:{smtp}", "--listen", web, *options, ready=f"http://{web}/readyz"
    ):
        api = httpx.Client(base_url=f"http://{web}/api/v1", trust_env=False)
        ready(live, 297)
        connections.connect_mail(live.app, live.who, "127.0.0.1", str(smtp), "", "")
        api.put("/chaos", json={"Recipient": {"ErrorCode": 451, "Probability": 10}}).raise_for_status()
        live.advance_to("2027-11-26T09:00")
        api.put("/chaos", json={}).raise_for_status()
        live.advance_to("2027-11-26T13:00")
        got = api.get("/messages", params={"limit": 1000}).json()["messages"]
        assert tally(live) == {"sent": 300} and len({each["To"][0]["Address"] for each in got}) == len(got) == 300
        read = api.get(f"/message/{got[0]['ID']}").json()
        assert read["ListUnsubscribe"]["Errors"] == "" and "1 High St" in read["Text"] and "$80.00" in read["HTML"]
