"""One step of one shopper: their cart, the shelf, and the rules put to both."""

import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, get_args

from tminus.app import App
from tminus.db import stop
from tminus.db.database import Tx
from tminus.db.shop import carts, events, holds, orders, quotes
from tminus.db.shop.events import Event, Via
from tminus.db.shop.orders import Order
from tminus.domain.shopping import engine
from tminus.domain.shopping.cart import Cart, Plan, Profile
from tminus.domain.shopping.engine import Decision
from tminus.domain.shopping.listing import Item, Stock
from tminus.domain.shopping.search import Found
from tminus.spans import noted_id
from tminus.storefront.rounds import NeedsOwnRound, Refused, Round, round_of

Rows = Literal["reservations", "orders", "quotes"]
"""A cart's own, each read when it is first needed."""
_KEY = re.compile(r"[0-9a-f]{32}")
SHOPPERS_AT_AN_ADDRESS = 25
_MINUTE = timedelta(minutes=1)
_minutes: dict[int, tuple[datetime, Counter[str]]] = {}
"""For each store, when its current minute began and who has called in it."""


def new_key() -> str:
    return noted_id("key", secrets.token_hex(16))


def is_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


@dataclass(frozen=True)
class Shopper:
    store_id: int
    cart_id: str
    """From `new_key`. Whoever has it has the cart."""
    via: Via = "remote"
    visitor: str = "local"
    """Stands for their network address, which costs more to change than a cart's id does."""
    origin: str = "http://127.0.0.1:8714"
    """Where they reached the server."""


class Trip:
    def __init__(self, within: Round, shopper: Shopper) -> None:
        self.round, self.shopper, self.cart_id = within, shopper, shopper.cart_id
        self.app, self.tx, self.shelf = within.app, within.tx, within.shelf
        self.wall, self.today = within.wall, within.today
        self.rules, self.currency = self.shelf.terms.rules, self.tx.store.currency
        state = within.found_carts[shopper.cart_id]
        self.cart = Cart.model_validate_json(state) if state else Cart()
        self.made_for: str | None = None
        self.browser: str | None = None
        self.fetched: Any = None
        self.found: Found | None = None
        """A step makes one search at most, and may need it twice."""
        self.is_new = state is None
        self._decided: dict[object, Decision] = {}
        self._short: dict[int, int] = {}
        within.visitors.add(shopper.visitor)
        _count(self, shopper.visitor, self.rules.calls_per_minute * SHOPPERS_AT_AN_ADDRESS)

    def switch_to(self, cart_id: str, locked: bool, new: bool = False) -> None:
        if cart_id == self.cart_id:
            return
        if new:
            self.round.refuse_many_carts(self.shopper.visitor)
        elif self.round.shared:
            raise NeedsOwnRound
        if locked:
            self.round.lock_key(cart_id)
        found = Cart() if new else carts.find(self.tx, cart_id)
        if found is None:
            raise Refused("NOT_FOUND", "No cart has that id. It may have expired.", "Start a new one with create_cart.")
        self.cart_id, self.cart, self.is_new = cart_id, found, new
        self._forget(*get_args(Rows))

    def lock_shop(self) -> None:
        self.round.lock_shop()
        self._decided = {}

    def hold(self, item: Item, quantity: int, span: timedelta, order_id: str | None = None) -> None:
        """After `lock_shop`."""
        holds.add(self.tx, self.wall, self.cart_id, self.shopper.visitor, item, quantity, span, order_id)
        for part, _ in item.parts:
            self.round.stock.pop(part, None)
        self.look_again("reservations")

    def look_again(self, changed: Rows) -> None:
        self.round.has_written()
        self._forget(changed)

    def _forget(self, *read: Rows) -> None:
        self._decided = {}
        for name in read:
            self.__dict__.pop(name, None)

    @property
    def profile(self) -> Profile:
        if not self.cart.codes:
            return self.cart.shopper
        groups = tuple(name for name, code in self.rules.groups.items() if code.casefold() in self.cart.codes)
        return self.cart.shopper.model_copy(update={"groups": groups})

    @cached_property
    def shop_url(self) -> str:
        return f"{self.tx.public_url or self.shopper.origin}/shop/{self.tx.store.id}"

    @property
    def continue_url(self) -> str:
        return f"{self.shop_url}/cart/{self.cart_id}"

    @cached_property
    def reservations(self) -> list[holds.Reservation]:
        return holds.of_cart(self.tx, self.wall, self.cart_id) if self.cart.reserves else []

    @cached_property
    def orders(self) -> list[Order]:
        return orders.of_cart(self.tx, self.cart_id) if self.cart.checks_out else []

    @cached_property
    def quotes(self) -> list[quotes.Request]:
        found = quotes.of_cart(self.tx, self.cart_id) if self.cart.quotes else []
        if found and stop.is_stopped(self.tx):
            # Nothing leaves a stopped store, so its answers wait.
            held = {"status": "waiting", "answer": None}
            return [each.model_copy(update=held) if each.status == "quoted" else each for each in found]
        return found

    @property
    def checkout(self) -> Order | None:
        return next((each for each in self.orders if each.status == "pending"), None)

    def named(self, name: str) -> Item | None:
        return self.shelf.named(name, self.profile.groups)

    def item(self, name: str) -> Item:
        if found := self.named(name):
            return found
        raise Refused("NOT_FOUND", f'No product has the id or SKU "{name}".', "Look it up with search_catalog.")

    def visible(self, item_id: int) -> Item | None:
        return engine.visible(self.shelf.items.get(item_id), self.profile)

    def under_way(self) -> list[Item]:
        """What is in the cart or the plan."""
        keys = (*self.cart.lines, *(self.cart.plan.lines if self.cart.plan else ()))
        return [item for key in keys if (item := self.shelf.items.get(key))]

    def stock(self, items: Iterable[Item]) -> Mapping[int, Stock]:
        """The shopper's own reservations of these items are not kept from them. Those of other items are."""
        wanted = {item.id: item for item in items}
        self.round.read_stock(wanted.values())
        own = [each for each in self.reservations if each.live and each.item_id in wanted]
        stock = dict(self.round.stock) if own else self.round.stock
        for each in own:
            for part, units in wanted[each.item_id].parts:
                stock[part] = replace(stock[part], held=max(stock[part].held - units * each.quantity, 0))
        return stock

    def decide(self, plan: Plan, spent: Decimal = Decimal(0)) -> Decision:
        """One call asks the same several times: for its result, and for the tools offered before and after."""
        asked = (*plan.lines.items(), plan.budget, plan.within_days, plan.customisation, spent, self.profile)
        if asked not in self._decided:
            self._decided[asked] = self._decide(plan, spent)
        return self._decided[asked]

    def _decide(self, plan: Plan, spent: Decimal) -> Decision:
        shelf, lapsed = self.shelf, {each.item_id for each in self.reservations if not each.live}
        items = [shelf.items[key] for key in plan.lines if key in shelf.items]
        self.round.read_stock([*items, *self.under_way()])
        stock = self.stock(items)
        given = engine.Given(
            self.today, self.currency, self.rules, shelf.deliveries, shelf.items, stock, self.profile, lapsed
        )
        return engine.decide(plan, given, spent)

    def decide_cart(self, changes: Mapping[int, int] | None = None) -> Decision:
        lines = {key: quantity for key, quantity in {**self.cart.lines, **(changes or {})}.items() if quantity}
        return self.decide(Plan(lines=lines))

    def decide_plan(self, plan: Plan) -> Decision:
        """Its lines take the place of the cart's own of the same products, and share the budget with the rest."""
        return self.decide(plan, self.decide_cart(dict.fromkeys(plan.lines, 0)).subtotal)

    def turned_away(self, decision: Decision, *item_ids: int) -> None:
        """Notes what the shopper would have had but for the stock."""
        for line in decision.lines:
            blocked_by = {each.code for each in line.reasons if each.severity == "blocking"}
            if line.item and line.id in item_ids and blocked_by == {"OUT_OF_STOCK"}:
                for part, each in line.item.parts:
                    if (free := self.stock([line.item])[part].free) is not None and free < each * line.quantity:
                        self._short[part] = each * line.quantity - free

    def record(self, event: Event, writes: bool = True) -> None:
        """Ends the step: the cart, if the step may change it, and the event are stored together."""
        if writes:
            self.keep(self.cart_id, self.cart, self.is_new)
        self.round.short |= {(key, self.shopper.visitor): units for key, units in self._short.items()}
        self.round.events.append(events.Kept(self.wall, self.cart_id, self.shopper.visitor, event))

    def keep(self, cart_id: str, cart: Cart, is_new: bool) -> None:
        visitor = self.shopper.visitor
        if is_new:
            self.round.refuse_many_carts(visitor)
        state, browsers = cart.model_dump_json(exclude_defaults=True), [self.browser] if self.browser else []
        self.round.carts.append(carts.Kept(cart_id, state, self.wall, visitor, self.made_for, browsers))


def _count(trip: Trip, key: str, most: int) -> None:
    """In each web process, since a count in the database would cost as much as the call."""
    minute = _minutes.get(trip.shopper.store_id)
    if minute is None or abs(trip.wall - minute[0]) >= _MINUTE:
        minute = _minutes[trip.shopper.store_id] = (trip.wall, Counter())
    minute[1][key] += 1
    if minute[1][key] > most:
        raise Refused("RATE_LIMITED", "That is too many calls at once.", "Wait a minute.")


def keep_to_the_rate(trip: Trip) -> None:
    """For a shopper's own steps. Every trip counts against its network address besides."""
    _count(trip, trip.shopper.cart_id, trip.rules.calls_per_minute)


def leave_uncounted(trip: Trip) -> None:
    """For a step that is put off, and will be counted when it is taken."""
    _minutes[trip.shopper.store_id][1].subtract((trip.shopper.visitor, trip.shopper.cart_id))


@contextmanager
def shopping(app: App, shopper: Shopper, locked: bool = False) -> Iterator[Trip]:
    """`locked` is for a step that may change the cart: others wait for it."""

    def claim(tx: Tx) -> list[str]:
        if locked:
            carts.lock(tx, shopper.cart_id)
        return [shopper.cart_id]

    with round_of(app, shopper.store_id, claim) as alone:
        yield Trip(alone, shopper)
