"""A store's owner, who knows only what the API answers, and keeps their own note of what they approved."""

import csv
import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import httpx

from faults.outside import SCARCE

_WAYS = {"approve": 10, "repeat": 3, "race": 3, "edit": 2, "reject": 1, "ignore": 1}
_STATUSES = {"approve": "approved", "reject": "rejected", "edit": "replaced"}
_SENT = {"repeat": ["approve"] * 3, "race": ["approve", "reject", "approve"]}
PATIENCE_SECONDS = 600


class Merchant:
    def __init__(self, number, plan, shop):
        self.name, self.shop, self._plan = f"store{number}", shop, plan
        self.subscribers = [f"reader{each}@{self.name}.example" for each in range(plan.subscribers)]
        self.suppliers = {sku: f"{sku.lower()}@{self.name}.example" for sku in SCARCE}
        self.opted_out, self.owner = f"no-thanks@{self.name}.example", f"owner@{self.name}.example"
        self.events, self.outcomes, self.approved, self.complaints = [], {}, [], []
        self.to_receive, self.received, self.stops = {}, [], 0
        self._ignored, self._has_stopped = set(), False

    def sign_in(self, http, urls, token, trouble):
        self._http, self._urls, self._trouble = http, urls, trouble
        self._headers = {"authorization": f"Bearer {token}"}

    def ask(self, method, path, at=None, **given):
        """Asks until there is an answer, as a person would after an error page."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up:
            url = random.choice(self._urls) if at is None else self._urls[at % len(self._urls)]
            try:
                answer = self._http.request(method, f"{url}/api{path}", headers=self._headers, **given)
                if answer.status_code < 500:
                    return answer
                if answer.status_code == 500:
                    self._trouble.server_errors.append(f"{method} {path}")
            except httpx.TransportError:
                pass
            time.sleep(0.3)
        raise TimeoutError(f"{method} {path} was never answered")

    def get(self, path):
        return self.ask("GET", path).raise_for_status().json()

    def export(self, name):
        return list(csv.DictReader(io.StringIO(self.ask("GET", f"/export/{name}").raise_for_status().text)))

    def _chance(self, *about):
        return random.Random(f"{self._plan.seed} {self.name} {about}")

    def plan_ahead(self, start, days):
        while len(self.events) < min(days, self._plan.events):
            self._add_event(start + timedelta(len(self.events) + 1))

    def go_about_the_day(self, day):
        """The textbook has neither of these, and answers 404."""
        chance = self._chance(day)
        if chance.random() < 0.15 and self.ask("POST", "/stop").is_success:
            self._has_stopped = True
            self.stops += 1
        if chance.random() < 0.5:
            self.ask("POST", "/outside/tools/post__text/call", json={"to": "+4412", "body": f"{self.name}, day {day}"})

    def _add_event(self, first_day):
        chance, name = self._chance(first_day), f"Fair {len(self.events):03}"
        last_day = first_day + timedelta(chance.randrange(self._plan.longest_sale))
        given = {"name": name, "start": str(first_day), "end": str(last_day), "discount": chance.choice([10, 20, 30])}
        self.ask("POST", "/events", json=given).raise_for_status()
        self.events.append(name)

    def attend(self):
        """False if there was nothing to do."""
        waiting = [each["id"] for each in self.get("/inbox") if each["id"] not in self._ignored]
        for proposal_id in waiting:
            self._decide(self.get(f"/proposals/{proposal_id}"))
        return bool(waiting) | self._book_deliveries_in()

    def _decide(self, shown):
        chance = self._chance(shown["event"], shown["title"], bool(shown["replaces"]))
        (way,) = chance.choices(list(_WAYS), list(_WAYS.values()))
        if way == "ignore" and shown["kind"] == "campaign":
            self._ignored.add(shown["id"])
            self.outcomes[shown["id"]] = "expired"
            return
        if way == "edit" and shown["kind"] not in ("purchase_order", "price_change", "campaign"):
            way = "approve"
        if way == "ignore" or (way == "edit" and shown["replaces"]) or (way in _SENT and not self._plan.races):
            way = "approve"
        if way in _SENT:
            self._trouble.count(f"decision {'repeated' if way == 'repeat' else 'raced'}")
        verdicts = _SENT.get(way, [way])

        def send(place):
            given = {"set": _an_edit(shown)} if verdicts[place] == "edit" else None
            return self.ask("POST", f"/proposals/{shown['id']}/{verdicts[place]}", at=place, json=given)

        with ThreadPoolExecutor(len(verdicts)) as hands:
            answers = list(hands.map(send, range(len(verdicts))))
        won = [_STATUSES[verdict] for verdict, answer in zip(verdicts, answers, strict=True) if answer.is_success]
        # Where the winning answer was lost on the way, the proposal says which it was.
        after = self.get(f"/proposals/{shown['id']}")
        if len(won) > 1:
            self.complaints.append(("doubled", f"{shown['id']} was decided {len(won)} times: {won}"))
        elif after["status"] not in (won or [_STATUSES[each] for each in verdicts]):
            self.complaints.append(("lost", f"{shown['id']} is {after['status']} after {way}: {answers[0].text}"))
            self._ignored.add(shown["id"])
        self.outcomes[shown["id"]] = after["status"]
        if after["status"] == "approved":
            # A line that had changed is not written, and the proposal says so.
            outdated = " ".join(each["text"] for each in after["history"] if each["action"] == "outdated")
            self.approved.append(shown | {"lines": [line for line in shown["lines"] if line["sku"] not in outdated]})

    def expect_deliveries(self):
        placed = {each["id"]: each["lines"] for each in self.approved}
        for order in self.get("/orders?limit=10"):
            if order["status"] in ("approved", "sent"):
                self.to_receive[order["number"]] = placed.get(order["proposal_id"], [])

    def _book_deliveries_in(self):
        if not self.to_receive:
            return False
        # Only once the night's sales are known there: a count that moves under a write is left to the merchant.
        if any(row["on_hand"] != "0" for row in self.export("products") if row["sku"] in SCARCE):
            return False
        while self.to_receive:
            number, lines = self.to_receive.popitem()
            self.ask("POST", f"/orders/{number}/receive", json={})
            self.received += lines
        return True

    def get_things_moving(self, now):
        """Resumes after a Stop, and retries what would wait long. Returns the times at which there is work again."""
        times = [now] * self._has_stopped
        if self._has_stopped:
            self._has_stopped = False
            self.ask("POST", "/resume")
        for failing in self.get("/status")["failing"]:
            times.append(datetime.fromisoformat(failing["retry_at"]) if failing["retry_at"] else None)
            if times[-1] is None or times[-1] > now + timedelta(minutes=5):
                self.ask("POST", f"/retry/{failing['id']}")
                times[-1] = now
        return times


def _an_edit(shown):
    if shown["kind"] == "campaign":
        return {"subject": "In my own words"}
    first = shown["lines"][0]
    return {first["sku"]: str(first["quantity"] + 7) if shown["kind"] == "purchase_order" else "drop"}
