"""Word by mail and chat, the daily digest, and the calendar of deadlines."""

import re

import pytest
from chat_server import Chat
from clients import sign_in
from fastapi.testclient import TestClient
from icalendar import Calendar

from tminus.actions.attention import connect_chat
from tminus.actions.stopping import stop_store
from tminus.connectors.chat import say
from tminus.connectors.network import Network, OutOfReach
from tminus.domain.refusal import Conflict, Refusal
from tminus.web.server import create_web

OWNER = "me@shop.example"


@pytest.fixture
def chat(live):
    with Chat() as server:
        connect_chat(live.app, live.who, server.url)
        assert server.titles() == ["T-Minus is connected"]
        server.said.clear()
        yield server


def subjects(mailbox):
    return [each["Subject"].partition(": ")[2] for each in mailbox.to(OWNER)]


def test_twelve_orders_are_one_message_when_new_and_one_when_their_deadline_is_near(live, mailbox, chat):
    live.load(
        "sku,title,price,cost,on_hand,supplier\n" + "".join(f"P{n},Thing,9,2,1,Maker {n}\n" for n in range(11)),
        "date,sku,quantity\n" + "".join(f"2027-11-0{day},P{n},5\n" for n in range(11) for day in range(1, 5)),
    )
    live.add_event()
    live.advance_to("2027-11-12T09:01")
    assert subjects(mailbox) == chat.titles() == ["12 new decisions, due by Tue 16 Nov 09:00"]
    links = re.findall(r"https://tminus.example/in/\d+/proposals/(\w+)", chat.said[0]["message"])
    assert sorted(links) == sorted(each.id for each in live.inbox())
    live.advance_to("2027-11-15T10:00")
    assert subjects(mailbox)[1:] == chat.titles()[1:] == ["12 decisions due by Tue 16 Nov 09:00"]


def test_what_is_decided_on_the_spot_or_edited_is_no_news(live, mailbox):
    live.add_event()
    live.edit(live.reach("purchase_order").id, MUG="24")
    live.advance_to("2027-11-13")
    assert subjects(mailbox) == []


def test_opening_a_link_leads_to_the_proposal_and_never_approves(live, mailbox):
    live.add_event()
    live.advance_to("2027-11-13")
    (path,) = re.findall(r"https://tminus.example(\S+/proposals/\w+)", mailbox.to(OWNER)[0].get_content())
    site = create_web(live.app)
    assert "from Potter" not in TestClient(site).get(path).text
    assert "from Potter" in sign_in(site, live).get(path).text
    assert [each.status for each in live.inbox()] == ["open"]


def test_word_that_mail_is_stuck_comes_by_chat(live, mailbox, chat):
    mailbox.answers["orders@potter.example"] = "550 No such user"
    live.add_event()
    live.approve(live.reach("purchase_order").id)
    live.advance_to("2027-11-13")
    assert chat.titles() == ["something is stuck"] and "No such user" in chat.said[0]["message"]


def test_a_dead_chat_is_one_failure_without_its_address_and_catches_up(live, mailbox, chat):
    chat.status = 500
    live.add_event()
    live.advance_to("2027-11-12T09:30")
    (failing,) = live.status().failing
    assert failing.what == "Writing to the JSON chat" and "something is stuck" in subjects(mailbox)
    assert "very-secret" not in str(live.status()) + live.export_text("audit")
    chat.status = 200
    live.advance_to("2027-11-12T09:40")
    assert chat.titles()[0].startswith("1 new decision") and live.status().failing == []


def test_the_digest_comes_once_a_day_unless_there_is_nothing_to_say(live, mailbox):
    live.set(daily_digest="yes", digest_hour=7)
    live.add_event()
    live.advance_to("2027-11-13T12:00")
    live.approve(live.inbox()[0].id)
    stop_store(live.app, live.who)
    live.advance_to("2027-11-14T12:00")
    digests = [each for each in subjects(mailbox) if "new decision" not in each]
    assert digests == ["Fri 5 Nov, nothing needs you", "Sat 13 Nov, 1 decision", "Sun 14 Nov, 1 problem"]
    last = mailbox.to(OWNER)[-1].get_content()
    assert "Placed PO-0001" in last and "The store is stopped" in last and "Black Friday" in last
    live.jump_to("2027-11-15T12:00")
    assert "Placed PO-0001" not in mailbox.to(OWNER)[4].get_content()


@pytest.mark.parametrize(
    "url",
    [
        "syslog://",
        "dbus://",
        "gnome://",
        "windows://",
        "macosx://",
        "blink1://",
        "file:///x",
        "",
        "x",
        "json://[",
        "\0",
    ],
)
def test_an_address_that_is_no_chat_is_refused(url):
    with pytest.raises(Refusal, match="not a chat's address"):
        say(url, Network(""), "Title", "Text")


def test_an_address_cannot_name_a_file_to_read(tmp_path):
    with Chat() as chat, pytest.raises(Refusal, match='"attach" is not allowed'):
        say(f"ntfy://127.0.0.1:{chat.server_port}/topic?Attach={tmp_path}/x", Network("127.0.0.1"), "Title", "Text")


def test_a_chat_on_this_machine_is_not_contacted_unless_allowed_even_by_a_redirect():
    with Chat() as inside, Chat() as allowed:
        with pytest.raises(OutOfReach):
            say(inside.url, Network(""), "Title", "Text")
        allowed.status, allowed.location = 307, f"http://127.0.0.1:{inside.server_port}/"
        with pytest.raises(Refusal, match="could not be reached"):
            say(allowed.url, Network(f"127.0.0.1:{allowed.server_port}"), "Title", "Text")
        assert inside.said == []
        say(allowed.url, Network("127.0.0.1"), "Title", "Text")
        assert len(inside.said) == 1


def test_a_chat_is_connected_once_and_can_be_removed_on_the_page(live, chat, shop):
    with pytest.raises(Conflict):
        connect_chat(live.app, live.who, chat.url)
    with pytest.raises(Refusal, match="rehearsal"):
        connect_chat(shop.app, shop.who, chat.url)
    owner = sign_in(create_web(live.app), live)
    page = owner.get("/notifications").text
    assert "very-secret" not in page
    assert "JSON chat</strong>" not in owner.post(re.search(r"/notifications/chat/\d+/remove", page)[0]).text
    assert "JSON chat</strong>" in owner.post("/notifications/chat", data={"url": chat.url}).text


def test_the_calendar_has_deadlines_and_events_until_its_address_is_changed(shop, web, api, browser):
    shop.add_event(name="Black, Friday; <b>")
    order = shop.reach("purchase_order")
    assert api.get("/feed").json() == {"url": None}
    url = api.post("/feed").json()["url"]
    deadline, event = Calendar.from_ical(TestClient(web).get(url).content).walk("VEVENT")
    assert (deadline["summary"], deadline["dtstart"].dt) == (f"Decide: {order.title}", order.decide_by)
    assert (event["summary"], str(event["dtend"].dt)) == ("Black, Friday; <b>", "2027-11-30")
    assert url in browser.get("/notifications").text
    assert url not in browser.post("/notifications/feed", data={"on": "yes"}).text
    newer = api.get("/feed").json()["url"]
    assert [TestClient(web).get(each).status_code for each in (url, newer)] == [404, 200]
    api.delete("/feed")
    assert TestClient(web).get(newer).status_code == 404


def test_a_store_that_cannot_mail_piles_up_no_failed_word(live, chat):
    live.set(mail_from="", daily_digest="yes")
    live.add_event()
    live.advance_to("2027-11-13T09:00")
    assert live.status().failing == [] and chat.titles()[-1] == "Sat 13 Nov, 1 decision"
