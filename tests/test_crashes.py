"""Races and kills, with real processes."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from processes import eventually
from shop import Clock, Shop, steady_sales

from tminus.app import open_app
from tminus.config import Config
from tminus.db import credentials

SUPPLIERS = 30


def with_many_orders(shop, suppliers=SUPPLIERS):
    today = shop.now.date()
    shop.load(
        "sku,price,cost,on_hand,supplier\n" + "".join(f"P{n},10,2,0,S{n}\n" for n in range(suppliers)),
        "supplier,email,lead_time_days\n" + "".join(f"S{n},s{n}@supplier.example,1\n" for n in range(suppliers)),
        steady_sales({f"P{n}": 5 for n in range(suppliers)}, today - timedelta(30), today),
    )
    shop.add_event(str(today + timedelta(9)), str(today + timedelta(10)))
    return [each.id for each in shop.inbox("purchase_order")]


class Api:
    def __init__(self, home, shop):
        self.process, link = home.serve()
        token = credentials.issue(shop.app.db, "token", shop.who)
        self.client = httpx.Client(
            base_url=link.split("/sign-in")[0],
            headers={"authorization": f"Bearer {token}"},
            timeout=90,
            trust_env=False,
        )
        self.client.get("/api/inbox").raise_for_status()

    def decide(self, proposal_id, verdict="approve"):
        return self.client.post(f"/api/proposals/{proposal_id}/{verdict}")


def test_one_approval_twenty_times_at_once_from_two_processes_writes_once(home, app, tmp_path):
    shop = Shop(app, tmp_path)
    (order,) = with_many_orders(shop, suppliers=1)
    servers = [Api(home, shop), Api(home, shop)]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda number: servers[number % 2].decide(order), range(20)))
    assert Counter(answer.status_code for answer in answers) == {200: 1, 409: 19}
    assert all("approved by Owner (API) on Fri 5 Nov" in answer.text for answer in answers if answer.is_error)
    assert len(shop.export("purchase-orders")) == len(shop.export("mail")) == 1
    assert [each.kind for each in shop.inbox()] == ["price_change"]


def test_when_an_approval_and_a_rejection_race_the_log_and_the_store_agree_on_the_winner(home, app, tmp_path):
    shop = Shop(app, tmp_path)
    orders = with_many_orders(shop)
    servers, winners = {"approve": Api(home, shop), "reject": Api(home, shop)}, {}
    with ThreadPoolExecutor(2) as pool:
        for order in orders:
            answers = pool.map(lambda verdict, order=order: servers[verdict].decide(order, verdict), servers)
            (winners[order],) = [answer.json()["status"] for answer in answers if answer.is_success]
    logged = [(each.proposal_id, each.action) for each in shop.audit() if each.action in ("approved", "rejected")]
    assert sorted(entry for entry in logged if entry[0] in winners) == sorted(winners.items())
    assert {order.proposal_id for order in shop.chain().orders} == {
        key for key, won in winners.items() if won == "approved"
    }


@pytest.mark.parametrize("victim", ["web", "postgres"])
def test_an_acknowledged_approval_is_there_once_after_a_kill(home, app, tmp_path, victim):
    shop = Shop(app, tmp_path)
    orders, acknowledged, chance = with_many_orders(shop), set(), random.Random(4)

    def approve_all(api, enough):
        for order in orders:
            try:
                answer = api.decide(order)
            except httpx.TransportError:
                return
            if answer.is_success:
                acknowledged.add(order)
            if len(acknowledged) >= enough and answer.status_code == 503:
                return

    api = Api(home, shop)
    with ThreadPoolExecutor(1) as pool:
        for enough in (3, 9, 15):
            approving = pool.submit(approve_all, api, enough)
            eventually(lambda enough=enough: len(acknowledged) >= enough)
            time.sleep(chance.uniform(0, 0.05))
            api.process.kill() if victim == "web" else home.kill_postgres()
            approving.result()
            assert acknowledged <= {order.proposal_id for order in shop.chain().orders}
            api = Api(home, shop) if victim == "web" else api
    approve_all(api, SUPPLIERS)
    assert sorted(order.proposal_id for order in shop.chain().orders) == sorted(orders)
    eventually(lambda: len(shop.export("mail", kind="purchase_order", status="sent")) == SUPPLIERS)
    eventually(lambda: [each.kind for each in shop.inbox()] == ["price_change"])


@pytest.mark.parametrize("victim", ["worker", "postgres"])
def test_a_campaign_carries_on_after_kills_and_nobody_gets_two(home, mailbox, tmp_path, victim):
    today, audience = datetime.now(UTC).date(), 900
    clock = Clock(f"{today - timedelta(12)}T08:00Z")
    home.env |= {"TMINUS_SMTP_URL": mailbox.url, "TMINUS_PUBLIC_URL": "https://tminus.example"}
    config = Config(home=home.folder, smtp_url=mailbox.url, public_url="https://tminus.example")
    with open_app(config, clock) as app:
        shop = Shop(app, tmp_path, timezone="UTC", clock=clock)
        shop.set(mail_hour=0, mail_grace_hours=72)
        shop.load(
            "sku,price\nMUG,20\n",
            "email,accepts_marketing\n" + "".join(f"{n}@example.com,yes\n" for n in range(audience)),
        )
        shop.add_event(str(today), str(today + timedelta(2)))
        shop.approve_until(str(today - timedelta(1)))

        workers, blows = [], []

        def strike(*_):
            """At the worst moment: the server has a mail, and has not said so."""
            if len(mailbox.received) in (150, 450):
                blows.append(home.kill_postgres() if victim == "postgres" else [each.kill() for each in workers])

        mailbox.on_data = strike
        workers += [home.start("worker") for _ in range(2)]
        for number in (1, 2):
            eventually(lambda number=number: len(blows) >= number)
            workers += [home.start("worker") for _ in range(2 * (victim == "worker"))]
        eventually(lambda: shop.audit("mailed"))

        assert max(Counter(mailbox.subscribers()).values()) == 1 and shop.price("MUG") == "16.00"
        tally = Counter(row["status"] for row in shop.export("mail", kind="campaign"))
        assert tally["sent"] + tally["unknown"] == audience and 2 <= tally["unknown"] <= 2 * 4
        assert {row["to"] for row in shop.export("mail", kind="campaign", status="sent")} <= set(mailbox.subscribers())
