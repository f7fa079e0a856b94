"""Opening the shop, and setting what shoppers meet there. These are the merchant's own entries: audited, not gated."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tminus.actions.decisions import Decided
from tminus.actions.forms import submit
from tminus.app import App
from tminus.db import audit, catalogue
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.shop import terms
from tminus.db.shop.terms import Storefront
from tminus.domain import words
from tminus.domain.refusal import NotFound, Refusal, did_you_mean
from tminus.domain.shopping.listing import Listing
from tminus.domain.shopping.quotes import HandOver
from tminus.domain.shopping.rules import Delivery, Policy, ShopRules
from tminus.domain.shopping.typed import tidied
from tminus.tools.hand_over import CloseShopOrder, waiting_order


@contextmanager
def _changing(app: App, who: Visitor) -> Iterator[tuple[Tx, Storefront]]:
    who.must("own")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        front = terms.get(tx)
        yield tx, front
        terms.save(tx, front)


def _audited(tx: Tx, who: Visitor, text: str) -> str:
    audit.record(tx, "storefront", text, actor=who.person)
    return text


def set_open(app: App, who: Visitor, is_open: bool) -> str:
    with _changing(app, who) as (tx, front):
        if tx.store.copy_of:
            raise Refusal("A copy of your store cannot be opened to shoppers. Go back to your store first.")
        front.open = is_open
        return _audited(tx, who, "Opened the shop to everyone." if is_open else "Closed the shop.")


def set_rules(app: App, who: Visitor, typed: Mapping[str, str]) -> str:
    """An empty value brings back the default."""
    with _changing(app, who) as (tx, front):
        old, front.rules = ShopRules.read(front.rules), front.rules | tidied(typed)
        new = ShopRules.read(front.rules)
        # Those who read the audit log may not be meant to know the access codes.
        changes = [
            name if name == "groups" else f"{name} to {front.rules[name] or 'its default'}"
            for name, value in new
            if value != getattr(old, name)
        ]
        return _audited(tx, who, f"Set the shop's {', '.join(changes)}.") if changes else "Nothing has changed."


def put(app: App, who: Visitor, shape: type[Delivery | Policy], typed: Mapping[str, str]) -> str:
    """Adds a delivery method or a policy, or changes the one of that name."""
    with _changing(app, who) as (tx, front):
        front.put(shape, values := tidied(typed))
        return _audited(tx, who, f'Set the {shape.KEY.replace("_", " ")} "{values[shape.KEY]}".')


def remove(app: App, who: Visitor, shape: type[Delivery | Policy], name: str) -> str:
    with _changing(app, who) as (tx, front):
        what, rows = f'{shape.KEY.replace("_", " ")} "{words.one_line(name)[:80]}"', front.rows(shape)
        kept = [row for row in rows if row[shape.KEY].casefold() != name.strip().casefold()]
        if len(kept) == len(rows):
            raise NotFound(f"There is no {what}.")
        rows[:] = kept
        return _audited(tx, who, f"Removed the {what}.")


def set_listing(app: App, who: Visitor, typed: Mapping[str, str], sku: str = "", tag: str = "") -> str:
    """Of one product, or of all that have a tag. An empty value is cleared."""
    Listing.read(values := tidied(typed))
    if not values or bool(sku) == bool(tag):
        raise Refusal("Name one SKU or one tag, and something to set, such as allergens=none.")
    with _changing(app, who) as (tx, _):
        tag = words.one_line(tag).lower()
        found = [catalogue.named(tx, sku)] if sku else [each for each in catalogue.products(tx) if tag in each.tags]
        if not found:
            raise NotFound(f'No product has the tag "{tag}".{did_you_mean(tag, catalogue.tags(tx))}')
        before = terms.listing(tx, found[0].id) if sku else {}
        changes = [name for name, text in values.items() if tag or text != before.get(name, "")]
        terms.set_listings(tx, {each.id: values for each in found})
        of = found[0].title if sku else f'{words.count(len(found), "product")} tagged "{tag}"'
        told = ", ".join(f"{name} to {values[name][:80] or 'nothing'}" for name in changes)
        return _audited(tx, who, f"For shoppers, on {of}: set {told}.") if changes else "Nothing has changed."


def close_order(app: App, who: Visitor, label: str, cancel: bool) -> Decided:
    number = label.strip().lstrip("#Ss")
    if not (number.isdecimal() and len(number) < 10):
        raise NotFound(f'"{words.one_line(label)[:20]}" is not the number of a shop order, such as S1001.')

    def fill_in(tx: Tx) -> tuple[HandOver, None]:
        bought = waiting_order(tx, int(number)).bought
        return HandOver(number=int(number), cancel=cancel, lines=bought.lines if bought else ()), None

    return submit(app, who, CloseShopOrder(), fill_in)
