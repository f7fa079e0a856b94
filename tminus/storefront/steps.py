"""What only the shopper can do, on the page: their mission, notes and details, their answers, and undoing."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from tminus.app import App
from tminus.db.shop import carts, holds
from tminus.db.shop.events import Event
from tminus.domain import words
from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.shopping.cart import MOST_LINES, Cart, Details, Mission, Profile
from tminus.domain.shopping.typed import tidied
from tminus.storefront import approvals, ucp
from tminus.storefront.browsing import refuse_many_guesses
from tminus.storefront.traced import by_the_shopper
from tminus.storefront.trip import Shopper, Trip, keep_to_the_rate, shopping

LONGEST_NOTES = 1000


class Page:
    """One browser's hold on a cart. Saved details are the browser's, so an agent with the cart's link has none."""

    def __init__(self, app: App, shopper: Shopper, browser_key: str) -> None:
        self.app, self.shopper = app, shopper
        self._browser = hashlib.sha256(browser_key.encode()).hexdigest()

    @contextmanager
    def _shopping(self, locked: bool = False) -> Iterator[Trip]:
        with shopping(self.app, self.shopper, locked) as trip:
            trip.browser = self._browser
            yield trip

    def _step(self, name: str, take: Callable[[Trip], str]) -> str:
        with self._shopping(locked=True) as trip:
            keep_to_the_rate(trip)
            with by_the_shopper(trip, name) as traced:
                text = take(trip)
                trip.record(Event("manual", name, text))
                traced.outputs = {"text": text}
        return text

    def set_mission(self, typed: Mapping[str, str]) -> str:
        mission = Mission.read(tidied(typed))

        def take(trip: Trip) -> str:
            _change(trip.cart, **mission.model_dump())
            budget = "no budget" if mission.budget is None else f"a budget of {trip.currency.show(mission.budget)}"
            return f"Set the mission: {', '.join(filter(None, (budget, *mission.diets, mission.delivery)))}."

        return self._step("set_mission", take)

    def set_notes(self, typed: str) -> str:
        if len(notes := words.plain(typed)) > LONGEST_NOTES:
            raise Refusal(f"Notes may have {LONGEST_NOTES:,} characters at most.")

        def take(trip: Trip) -> str:
            _change(trip.cart, notes=notes)
            return "Saved the notes."

        return self._step("set_notes", take)

    def details(self) -> Details | None:
        with self._shopping() as trip:
            return carts.details(trip.tx, self._browser)

    def set_details(self, typed: Mapping[str, str] | None) -> str:
        """With `None`, they are forgotten."""
        details = None if typed is None else Details.read(tidied(typed))

        def take(trip: Trip) -> str:
            carts.save_details(trip.tx, self._browser, trip.cart_id, details, trip.wall)
            _note_details(trip.cart, details)
            return "Saved your details. Agents see only that they are there." if details else "Forgot your details."

        return self._step("set_details", take)

    def enter_code(self, typed: str) -> str:
        code = words.one_line(typed).casefold()
        with self._shopping(locked=True) as trip:
            refuse_many_guesses(trip, "enter_code")
            known = code in map(str.casefold, trip.rules.groups.values())
            text = "Entered an access code." if known else "That is not one of this shop's access codes."
            trip.cart.codes = tuple(dict.fromkeys((*trip.cart.codes, code))) if known else trip.cart.codes
            trip.record(Event("manual", "enter_code", text, None if known else "NOT_FOUND"))
        if not known:
            raise NotFound(text)
        return text

    def answer(self, ask_id: str, seen: str, accept: bool) -> tuple[str, str | None]:
        link = None

        def take(trip: Trip) -> str:
            nonlocal link
            text, link = approvals.answer(trip, ask_id, seen, accept, carts.details(trip.tx, self._browser))
            return text

        return self._step("approve" if accept else "refuse", take), link

    def set_quantity(self, item_id: int, quantity: int) -> str:
        """Of one line, so that whatever the agent adds at the same moment stays."""

        def take(trip: Trip) -> str:
            line = ucp.LineItem(item=ucp.Named(id=f"#{item_id}"), quantity=quantity)
            for refusal in ucp.set_lines(trip, ucp.Lines(line_items=[line]), keep_others=True):
                raise Refusal(refusal["content"])
            return f"Changed the cart: {words.count(sum(trip.cart.lines.values()), 'item')}."

        return self._step("update_cart", take)

    def undo(self) -> str:
        def take(trip: Trip) -> str:
            if not trip.cart.history:
                raise Conflict("There is nothing to undo.")
            return f"Undid {trip.cart.undo()}."

        return self._step("undo", take)

    def release(self, item_id: int) -> str:
        def take(trip: Trip) -> str:
            holds.release(trip.tx, trip.cart_id, item_id)
            return "Let a reservation go."

        return self._step("release", take)

    def start_again(self, cart_id: str) -> None:
        """In a new cart, with the same mission and notes."""
        with self._shopping() as trip:
            keep_to_the_rate(trip)
            trip.keep(cart_id, Cart(shopper=trip.cart.shopper, codes=trip.cart.codes), is_new=True)

    def join(self, cart_id: str) -> None:
        """The shopper's own mission and notes stand, and what they had in their cart comes along."""
        with self._shopping(locked=True) as trip:
            keep_to_the_rate(trip)
            own, old_id = trip.cart, trip.cart_id
            if cart_id == old_id:
                return
            trip.switch_to(cart_id, locked=True, new=carts.find(trip.tx, cart_id) is None)
            cart = trip.cart
            _change(cart, **own.shopper.model_dump(exclude_defaults=True))
            cart.codes = tuple(dict.fromkeys((*cart.codes, *own.codes)))
            lines = list((cart.lines | own.lines | cart.lines).items())
            cart.change("bringing your cart along", dict(lines[:MOST_LINES]))
            cart.reserves, cart.quotes = cart.reserves or own.reserves, cart.quotes or own.quotes
            cart.checks_out = cart.checks_out or own.checks_out
            holds.move(trip.tx, old_id, cart_id)
            trip.record(Event("manual", "join", "Opened the agent's cart on this page."))


def _change(cart: Cart, **values: object) -> None:
    cart.shopper = Profile.model_validate(cart.shopper.model_dump() | values)


def _note_details(cart: Cart, details: Details | None) -> None:
    saved = details.model_dump(exclude_defaults=True) if details else {}
    _change(cart, saved=tuple(saved), postcode=saved.get("postcode"), age=saved.get("age"))
