"""One transaction of the shop. The steps in it, of one shopper or of many, read once and write once."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property

from tminus.app import App
from tminus.db import turns
from tminus.db.database import Lock, Tx
from tminus.db.shop import carts, events, holds, orders
from tminus.domain.refusal import NotFound, Refusal
from tminus.domain.shopping.listing import Item, Stock
from tminus.scheduler.attempts import attempt_next
from tminus.scheduler.due_work import reconcile
from tminus.storefront.shelf import shelf_of

CARTS_AT_AN_ADDRESS = 1000


class Refused(Refusal):
    """A refusal that an agent can act on."""

    def __init__(self, code: str, text: str, next_step: str = "") -> None:
        super().__init__(text)
        self.code, self.next_step = code, next_step


class NeedsOwnRound(Exception):
    """Raised by a step that would keep the others of its round waiting, before it has written anything."""


class Round:
    def __init__(self, app: App, tx: Tx, door: carts.Door, shared: bool) -> None:
        self.app, self.tx, self.wall, self.today = app, tx, app.db.clock(), tx.today
        self.shelf, self.found_carts = shelf_of(tx, door.shelf_version), door.carts
        self.shared, self._has_shop_lock = shared, False
        self.visitors: set[str] = set()
        self._carts_made: dict[str, int] = {}
        self.stock: dict[int, Stock] = {}
        # What the steps leave behind, until `write`.
        self.carts: list[carts.Kept] = []
        self.checkouts: list[orders.Order] = []
        self.short: dict[tuple[int, str], int] = {}
        self.events: list[events.Kept] = []
        self.turns: list[turns.Recorded] = []

    @cached_property
    def start(self) -> turns.Start:
        return turns.start(self.tx.conn, self.tx.store.id, self.tx.config, self.tx.now)

    def read_stock(self, items: Collection[Item]) -> None:
        self.stock_of([part for item in items for part, _ in item.parts])

    def stock_of(self, product_ids: Iterable[int]) -> dict[int, Stock]:
        if unread := {key for key in product_ids if key not in self.stock}:
            self.stock |= holds.stock(self.tx, self.wall, unread, self.shelf.sold(self.tx))
        return self.stock

    def lock_shop(self) -> None:
        """For a step that keeps stock back."""
        if not self._has_shop_lock:
            if not self.shared:
                self.tx.lock(Lock.SHOP)
            elif not self.tx.try_lock(Lock.SHOP):
                raise NeedsOwnRound
            self._has_shop_lock, read_before, self.stock = True, self.stock, {}
            self.stock_of(read_before)

    def lock_key(self, key: str) -> None:
        """A cart's, a request's or a visitor's."""
        if not self.shared:
            carts.lock(self.tx, key)
        elif not carts.lock_those_free(self.tx, [key]):
            raise NeedsOwnRound

    def has_written(self) -> None:
        """A replay of the next step must start from the rows as they are now."""
        self.__dict__.pop("start", None)

    def refuse_many_carts(self, visitor: str) -> None:
        """Before a new one is kept. A refusal takes back the step's rows, so it must have the round to itself."""
        if visitor not in self._carts_made:
            self._carts_made = carts.made_since(self.tx, self.visitors, self.wall - timedelta(1))
        if self._carts_made[visitor] >= CARTS_AT_AN_ADDRESS:
            text = "Too many carts have been started from this network today."
            raise NeedsOwnRound if self.shared else Refused("RATE_LIMITED", text, "Use one of them.")

    def write(self) -> None:
        if self.carts:
            carts.save(self.tx, self.carts)
        if self.checkouts:
            orders.begin(self.tx, self.checkouts)
        if self.short:
            events.refuse_demand(self.tx, self.short)
        if self.events:
            events.record(self.tx, self.events, durable=bool(self.carts))
        if self.turns:
            turns.save(self.tx.conn, *self.turns)
        self.carts, self.checkouts, self.short, self.events, self.turns = [], [], {}, [], []


@contextmanager
def round_of(app: App, store_id: int, claim: Callable[[Tx], Collection[str]], shared: bool = False) -> Iterator[Round]:
    """`claim` takes what locks it needs, and names the carts to read."""
    for last_try in (False, True):
        with app.db.write(store_id) as tx:
            door = carts.door(tx, claim(tx))
            if not door.open:
                raise NotFound("This shop is not open.")
            if last_try or not door.prices_due:
                yield (current := Round(app, tx, door, shared))
                current.write()
                return
        # A sale starts and ends on the minute for a shopper, however late a worker is.
        attempt_next(app, store_id, "sales", reconcile, writes=True)
