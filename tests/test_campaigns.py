"""Who a campaign goes to, and where its words come from."""

import pytest
from model_server import ScriptedModel
from shop import Shop, by_sku

from tminus.actions import sales
from tminus.app import open_app
from tminus.config import Config
from tminus.domain.refusal import Conflict, Refusal

COPY = {"headline": "Cosy things for Black Friday!", "message": "We picked these with you in mind.", "cancel": False}
NOTHING_READ = {"max_discount_percent": None, "budget": None, "leave_out": []}


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        yield scripted


@pytest.fixture
def helped(server, model, tmp_path):
    with open_app(Config(home=server.config.home, database_url=server.db.address(), model="scripted")) as app:
        shop = Shop.stocked(app, tmp_path)
        shop.add_event()
        yield shop


def mailed(shop):
    return [row["to"].split("@")[0] for row in shop.export("mail", kind="campaign", status="sent")]


@pytest.mark.parametrize(("audience", "people"), [("recent", ["ann"]), ("lapsed", ["bob"]), ("tag:gifts", ["bob"])])
def test_an_audience_is_those_who_consent_narrowed_by_what_they_bought(shop, audience, people):
    shop.load(
        "email,customer\nann@example.com,A1\ndan@example.com,D1\n",
        "date,sku,quantity,customer,order_id\n2027-11-01,RUG,1,A1,1\n2027-01-05,TEA,1,Bob@example.com,2\n"
        "2027-11-01,TEA,1,D1,3\n2027-12-01,TEA,1,cat@example.com,4\n",
    )
    shop.add_event()
    campaign = shop.reach("campaign")
    assert campaign.terms["audience_sizes"] == {"all": 3, "recent": 1, "lapsed": 1}
    assert shop.edit(campaign.id, audience=audience).title == "Mail 1 subscriber"
    shop.approve_until("2027-11-27")
    assert mailed(shop) == people


@pytest.mark.parametrize(
    ("audience", "message"), [("tag:gift", 'Did you mean "tag:gifts"'), ("recent", "nobody to mail")]
)
def test_an_unknown_or_empty_audience_is_refused(shop, audience, message):
    shop.add_event()
    campaign = shop.reach("campaign")
    with pytest.raises(Refusal, match=message):
        shop.edit(campaign.id, audience=audience)


@pytest.mark.parametrize("asked", ["with the event", "afterwards", "never"])
def test_a_last_day_reminder_goes_out_only_if_the_merchant_asks_for_one(shop, asked):
    shop.add_event(reminder=asked == "with the event")
    shop.approve_until("2027-11-27")
    if asked == "afterwards":
        sales.draft_reminder(shop.app, shop.who, shop.event)
    shop.approve_until("2027-11-29T08:59")
    assert len(mailed(shop)) == 3
    shop.approve_until("2027-11-30")
    subjects = [row["subject"] for row in shop.export("mail", kind="campaign", to="ann@example.com")]
    assert subjects == ["Black Friday: 20% off", "Last day of Black Friday: 20% off"][: 1 if asked == "never" else 2]


def test_a_test_mail_goes_to_the_owner_alone_and_decides_nothing(live, mailbox):
    live.add_event()
    campaign = live.edit(live.reach("campaign").id, subject="Our own words")
    sales.send_test(live.app, live.who, campaign.id)
    assert mailbox.to("me@shop.example")[-1]["Subject"] == "[Test] Our own words"
    assert mailbox.subscribers() == [] and live.show(campaign.id).status == "open"


def test_a_mail_can_be_stopped_until_it_has_gone_and_says_beforehand_that_it_cannot_be_taken_back(shop):
    shop.add_event()
    first = shop.reach("campaign")
    assert "cannot be taken back" in first.cannot_be_undone
    shop.approve(first.id)
    shop.approve(shop.undo(first.id).id)
    second = shop.draft_again(first.id)
    shop.approve_until("2027-11-27")
    assert len(mailed(shop)) == 3
    with pytest.raises(Conflict, match="cannot be taken back"):
        shop.undo(second.id)


def test_the_model_writes_the_words_and_code_fills_in_the_facts(helped, model):
    model.answers = [COPY]
    campaign = helped.reach("campaign")
    assert (campaign.terms["subject"], campaign.terms["message"]) == (
        "Cosy things for Black Friday: 20% off",
        COPY["message"],
    )
    assert "example.com" not in str(model.requests) and len(model.requests) == 1


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([], "Error 500"),
        (["Sure! Here is your mail."], "failed with"),
        ([COPY | {"message": "Take 70% off!"}], "a fact of its own"),
        ([COPY | {"message": "With free shipping until Sunday."}], "a fact of its own"),
        ([COPY | {"headline": "\x00 "}], "empty"),
    ],
)
def test_a_broken_or_inventive_model_leaves_the_chain_on_its_template(helped, model, answers, cause):
    model.answers = answers
    campaign = helped.reach("campaign")
    assert campaign.terms["subject"] == "Black Friday: 20% off" and cause in campaign.evidence[-1]
    assert "sk-secret" not in str(campaign)


def test_the_models_words_cannot_speak_of_a_sale_that_was_rejected(helped, model):
    helped.reject(helped.reach("price_change").id)
    model.answers = [COPY | {"message": "Big savings await."}]
    assert "savings" not in helped.reach("campaign").terms["message"]


def test_the_model_reads_a_note_that_no_plain_phrase_settles(helped, model):
    prices = helped.reach("price_change")
    model.answers = [NOTHING_READ | {"max_discount_percent": 15, "leave_out": ["rugs", "tea"]}]
    second = helped.show(helped.reject(prices.id, "Fifteen would be plenty, and hands off my rugs").successor)
    assert {sku: line["after"] for sku, line in by_sku(second.lines).items()} == {
        "MUG": "17.00",
        "JUG": "34.00",
        "TEA": "8.50",
    }


@pytest.mark.parametrize(
    "answers", [[], [NOTHING_READ], [NOTHING_READ | {"max_discount_percent": 10, "leave_out": ["mugs"]}]]
)
def test_a_note_that_asks_for_nothing_brings_no_draft_whatever_the_model_says(helped, model, answers):
    prices = helped.reach("price_change")
    model.answers = answers
    assert helped.reject(prices.id, "Not this year").successor is None and helped.inbox() == []


def test_a_note_on_a_mail_brings_new_words(helped, model):
    model.answers = [COPY, COPY | {"headline": "Hello, friends"}]
    second = helped.show(helped.reject(helped.reach("campaign").id, "Too stiff").successor)
    assert second.terms["subject"] == "Hello, friends: 20% off" and "Too stiff" in str(model.requests[1])
