"""Holding what the mail server, the shop and the bucket recorded against what the merchant approved."""

import json
import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from email import message_from_bytes, policy

from faults.outside import REGULAR, SCARCE


def _during(proposal, now):
    terms = proposal["terms"]
    return datetime.fromisoformat(terms["starts_at"]) <= now < datetime.fromisoformat(terms["ends_at"])


class Books:
    """One store's, closed each day once all its work is done. A finding is (kind, text)."""

    def __init__(self, merchant, mail_server, bucket, texter):
        self.merchant, self._mail_server, self._bucket, self._texter = merchant, mail_server, bucket, texter
        self.tally, self._mails, self._read = Counter(), Counter(), 0
        self._off_by, self._unknown, self._held = Counter(), Counter(), {}
        self._prices = dict(REGULAR)

    def close(self, now):
        found = [*self.merchant.complaints, *self._check_prices(now), *self._check_stock(), *self._check_mail(now)]
        self.merchant.complaints.clear()
        return found

    def _approved(self, kind):
        return [each for each in self.merchant.approved if each["kind"] == kind]

    def _check_prices(self, now):
        shop = self.merchant.shop
        offers = [line for each in self._approved("price_change") if _during(each, now) for line in each["lines"]]
        for sku, regular in REGULAR.items():
            allowed = [regular, *(Decimal(line["after"]) for line in offers if line["sku"] == sku)]
            label, due = shop.label(sku), min(allowed)
            if label.price != due or (due == regular and label.compare_at):
                kind = "unended" if label.price < due else "lost"
                yield kind, f"{sku} shows {label.price} (was {label.compare_at}), and {due} is due"
            for price in {price for each, price in shop.written if each == sku} - set(allowed):
                yield "unapproved", f"{sku} was set to {price}"
            self.tally["price changes"] += due != self._prices[sku]
            self._prices[sku] = due
        shop.written.clear()

    def _check_stock(self):
        merchant = self.merchant
        for sku in SCARCE:
            booked = sum(line["quantity"] for line in merchant.received if line["sku"] == sku)
            if (there := merchant.shop.stock(sku)) != booked:
                yield "doubled" if there > booked else "lost", f"{sku} has {there} in stock, and {booked} came"
        self.tally["deliveries"] += len(merchant.received)
        merchant.received.clear()

    def _take_in_mail(self):
        """A mail is known by its address and what it says: the lines of an order, or the event of a campaign."""
        merchant, new = self.merchant, self._mail_server.received[self._read :]
        self._read += len(new)
        for address, raw in new:
            if address.endswith(f"@{merchant.name}.example") and address != merchant.owner:
                text = message_from_bytes(raw, policy=policy.default).get_body(["plain"]).get_content()
                self._mails[address, " ".join(re.findall(r"(\AFair \d+|^[\d,]+ x [\w-]+)", text, re.M))] += 1

    def _mail_due(self, now):
        merchant, due = self.merchant, Counter()
        for order in self._approved("purchase_order"):
            for line in order["lines"]:
                due[merchant.suppliers[line["sku"]], f"{line['quantity']:,} x {line['sku']}"] += 1
        for campaign in self._approved("campaign"):
            if datetime.fromisoformat(campaign["terms"]["send_at"]) > now:
                continue
            # One that is no longer true is held, and asked again. A deeper sale, approved since, does that.
            if campaign["id"] not in self._held:
                history = merchant.get(f"/proposals/{campaign['id']}")["history"]
                self._held[campaign["id"]] = any(each["action"] == "held" for each in history)
            if not self._held[campaign["id"]]:
                due.update((address, campaign["event"]) for address in merchant.subscribers)
        return due

    def _check_mail(self, now):
        self._take_in_mail()
        due = self._mail_due(now)
        listed = Counter(row["to"] for row in self.merchant.export("mail") if row["status"] == "unknown")
        excuses, self._unknown = listed - self._unknown, listed
        self.tally["mails listed as unknown"] += excuses.total()
        for address, about in due.keys() | self._mails.keys():
            came, wanted = self._mails[address, about], due[address, about]
            extra, self._off_by[address, about] = came - wanted - self._off_by[address, about], came - wanted
            if extra < 0 and excuses[address] >= -extra:
                excuses[address] += extra
                self.tally["of those, never arrived"] -= extra
            elif extra:
                kind = "lost" if extra < 0 else "doubled" if wanted else "unapproved"
                yield kind, f'{address} got "{about}" {came} times, not {wanted}'
        self.tally["mails"], self.tally["campaigns held"] = self._mails.total(), sum(self._held.values())

    def close_for_good(self):
        merchant = self.merchant
        for proposal_id, outcome in merchant.outcomes.items():
            if (status := merchant.get(f"/proposals/{proposal_id}")["status"]) != outcome:
                yield "lost", f"{proposal_id} was {outcome}, and is now {status}"
        orders = sum(bool(each["lines"]) for each in self._approved("purchase_order"))
        filed = sum(bool(re.fullmatch(rf"/\w+/{merchant.store_id}/.*\.pdf", path)) for path in self._bucket.files)
        if filed != orders:
            yield "doubled" if filed > orders else "lost", f"{filed} orders are in the bucket, not {orders}"
        yield from self._check_texts()
        self.tally.update(
            chains=len(merchant.events), approvals=len(merchant.approved), orders=orders, stops=merchant.stops
        )

    def _check_texts(self):
        """A call is made once at most. Where it is not shown as done, the merchant is told so."""
        merchant = self.merchant
        calls = {each["id"]: json.loads(each["terms"]["arguments"])["body"] for each in self._approved("outside_call")}
        listed = merchant.get("/outside/calls?limit=1000") if calls else []
        unsure = Counter(calls.get(each["proposal_id"]) for each in listed if each["status"] in ("failed", "unknown"))
        came = Counter(text for text in self._texter.texts if text.startswith(f"{merchant.name},"))
        due = Counter(calls.values())
        for text in came - due:
            yield "doubled" if due[text] else "unapproved", f'"{text}" was sent {came[text]} times'
        for text in due - came - unsure:
            yield "lost", f'"{text}" was never sent'
        self.tally.update({"outside calls": came.total(), "calls listed as failed or unknown": unsure.total()})
