"""A small generated shop, driven through the same actions as the pages and the CLI."""

import csv
import io
import uuid
from datetime import date, datetime, timedelta
from decimal import Decimal

from terminal import Terminal

from tminus.actions import decisions, documents, events, stores
from tminus.actions import orders as order_actions
from tminus.actions.catch_up import catch_up
from tminus.actions.clock import advance_clock
from tminus.actions.imports import import_files
from tminus.db import audit, due, orders, proposals
from tminus.db.credentials import Visitor
from tminus.domain.store import read_time
from tminus.domain.wishes import typed_wishes
from tminus.tools.status import get_status
from tminus.tools.views import get_chain, get_proposal

PRODUCTS = """sku,title,price,compare_at_price,cost,on_hand,supplier,pack_size,min_order_qty,tags
MUG,Mug,20.00,,5.00,230,Potter,12,12,"kitchen,gifts"
JUG,Jug,40.00,,10.00,120,Potter,6,6,kitchen
TEA,Tea,10.00,12.50,2.00,5000,Grocer,1,1,gifts
RUG,Rug,100.00,,20.00,900,Weaver,1,1,
"""
SUPPLIERS = """supplier,email,lead_time_days,min_order_value
Potter,orders@potter.example,5,0
Grocer,orders@grocer.example,3,0
Weaver,orders@weaver.example,7,0
"""
CUSTOMERS = """email,accepts_marketing
ann@example.com,yes
bob@example.com,yes
cat@example.com,yes
dan@example.com,no
"""
DAILY = {"MUG": 10, "JUG": 5, "TEA": 8, "RUG": 2}
LIVE_SETTINGS = {
    "mail_per_second": 100_000,
    "daily_digest": False,
    "owner_email": "me@shop.example",
    "mail_from": "hello@shop.example",
    "postal_address": "1 High St",
}


def steady_sales(daily, first, last):
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    return "date,sku,quantity\n" + "".join(f"{day},{sku},{units}\n" for day in days for sku, units in daily.items())


def write_files(folder, first, last):
    """The shop as files, with its sales between two days."""
    sales = steady_sales(DAILY, day(first), day(last))
    for name, content in {"products": PRODUCTS, "suppliers": SUPPLIERS, "customers": CUSTOMERS, "sales": sales}.items():
        (folder / f"{name}.csv").write_text(content)
    return sorted(folder.glob("*.csv"))


class Clock:
    def __init__(self, now):
        self.now = datetime.fromisoformat(now)

    def __call__(self):
        return self.now


class Shop:
    punctual = True
    """Whether a live store's deliveries come, and are booked in, on the day."""

    def __init__(self, app, folder, now="2027-11-05", currency="USD", timezone="America/New_York", clock=None):
        self.app, self.folder, self.clock = app, folder, clock
        self.name = f"Shop {uuid.uuid4().hex[:8]}"
        self.id = stores.create_store(app, self.name, currency, timezone, None if clock else now)
        self.who = Visitor(self.id, "Owner")
        # Most tests are about an event, so the everyday restock stays out of their inbox.
        self.set(restock_weeks=0, **(LIVE_SETTINGS if clock else {}))

    @classmethod
    def stocked(cls, app, folder, **options):
        shop = cls(app, folder, **options)
        today = shop.now.date()
        shop.load(PRODUCTS, SUPPLIERS, CUSTOMERS, steady_sales(DAILY, today - timedelta(90), today + timedelta(60)))
        return shop

    def read(self):
        return self.app.db.read(self.id)

    def write(self):
        return self.app.db.write(self.id)

    @property
    def now(self):
        with self.read() as tx:
            return tx.now.astimezone(tx.store.zone)

    def local(self, moment):
        return f"{moment.astimezone(self.now.tzinfo):%Y-%m-%d %H:%M}"

    def load(self, *contents, suffix=".csv", **options):
        paths = [self.folder / f"{uuid.uuid4().hex[:6]}{suffix}" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_files(self.app, self.who, paths, **options)

    def set(self, **settings):
        return stores.change_settings(self.app, self.who, {name: str(value) for name, value in settings.items()})

    def set_price_by_hand(self, sku, price):
        self.load(f"sku,price\n{sku},{price}\n")

    def add_event(
        self, start="2027-11-26", end="2027-11-29", discount="20", tag=None, name="Black Friday", reminder=False
    ):
        self.event = events.add_event(self.app, self.who, name, start, end, discount, tag, reminder).id
        return self.event

    def move_event(self, start, end=None):
        events.move_event(self.app, self.who, self.event, start, end)

    def cancel_event(self):
        events.cancel_event(self.app, self.who, self.event)

    def advance_to(self, time):
        """Nobody answers on the way."""
        if self.clock is None:
            return advance_clock(self.app, self.who, time, stop=False)
        return self._run_live(time, lambda: False)

    def jump_to(self, time):
        """As if nothing had been running in between."""
        self.clock.now = read_time(time, self.now.tzinfo)
        catch_up(self.app, self.id)

    def _run_live(self, time, stop):
        target = read_time(time, self.now.tzinfo)
        while self.clock.now < target and not stop():
            with self.read() as tx:
                self.clock.now = max(tx.now, min([target, *due.times(tx).values()]))
            catch_up(self.app, self.id)
            for order in self.orders() if self.punctual else ():
                if order.status == "sent" and order.expected_on <= self.now.date():
                    self.receive(order.number)

    def orders(self):
        with self.read() as tx:
            return orders.listed(tx)

    def receive(self, number, again=False, counted=False, **quantities):
        typed = {sku: str(units) for sku, units in quantities.items()}
        return order_actions.receive(self.app, self.who, number, typed, counted, again)

    def change_order(self, number, action, on=""):
        return order_actions.change_order(self.app, self.who, number, action, on)

    def undo(self, proposal_id):
        return self.show(decisions.undo(self.app, self.who, proposal_id).id)

    def approve_until(self, time, stop_at=None):
        """Approves all that comes up on the way. With `stop_at`, returns the first proposal of that kind."""
        target = read_time(time, self.now.tzinfo)
        while True:
            while waiting := self.inbox():
                for each in waiting:
                    if each.kind == stop_at:
                        return self.show(each.id)
                self.approve(waiting[0].id)
            if self.now >= target:
                assert stop_at is None, f"no {stop_at} came up"
                return None
            if self.clock:
                self._run_live(time, self.inbox)
            else:
                advance_clock(self.app, self.who, time)

    def reach(self, kind):
        return self.approve_until(str(self.now.date() + timedelta(120)), stop_at=kind)

    def inbox(self, kind=None):
        with self.read() as tx:
            return [each for each in proposals.inbox(tx) if kind in (None, each.kind)]

    def show(self, proposal_id):
        with self.read() as tx:
            return get_proposal(tx, proposal_id)

    def chain(self):
        with self.read() as tx:
            return get_chain(tx, self.event)

    def status(self):
        with self.read() as tx:
            return get_status(tx)

    def notices(self):
        return " ".join(each.text for each in self.status().notices)

    def audit(self, action=None):
        with self.read() as tx:
            return [each for each in audit.latest(tx, None, 10_000)[::-1] if action in (None, each.action)]

    def approve(self, proposal_id):
        return decisions.decide(self.app, self.who, proposal_id, "approve")

    def reject(self, proposal_id, reason="", **wishes):
        return decisions.decide(self.app, self.who, proposal_id, "reject", reason, wishes=typed_wishes(**wishes))

    def edit(self, proposal_id, **edits):
        return self.show(decisions.decide(self.app, self.who, proposal_id, "edit", edits=edits).id)

    def draft_again(self, proposal_id):
        return self.show(decisions.draft_again(self.app, self.who, proposal_id).id)

    @property
    def terminal(self):
        return Terminal(self.app, self.name)

    def command(self, *arguments, typed=None):
        return self.terminal.run(*arguments, typed=typed)

    def export_text(self, name):
        out = io.StringIO(newline="")
        documents.export(self.app, self.id, name, out)
        return out.getvalue()

    def export(self, name, **where):
        rows = csv.DictReader(io.StringIO(self.export_text(name), newline=""))
        return [row for row in rows if where.items() <= row.items()]

    def product(self, sku):
        (row,) = self.export("products", sku=sku)
        return row

    def price(self, sku):
        return self.product(sku)["price"]


def by_sku(lines):
    return {line["sku"]: line for line in lines}


def money(text):
    return Decimal(text)


def day(text):
    return date.fromisoformat(text)
