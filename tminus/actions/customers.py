"""A customer's right to see what is held on them, to have it erased, and to be left out of campaigns."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tminus.actions.catch_up import catch_up
from tminus.actions.documents import read_artifact
from tminus.app import App
from tminus.db import artifacts, audiences, audit, customers, erased, mentions, proposals, runs, stores
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.mentions import Mention
from tminus.db.shop import shoppers
from tminus.domain import words
from tminus.domain.person import Person
from tminus.domain.refusal import Conflict, NotFound, Refusal

_AROUND = 80


@dataclass(frozen=True)
class Held:
    subscriber: customers.Subscriber | None
    orders: list[dict[str, object]]
    purchases: list[customers.Purchase]
    mails: list[customers.Mailed]
    audiences: list[str]
    """The subjects of the campaigns that were drafted for them."""
    storefront: dict[str, list[object]]
    mentions: list[Mention]
    """The words around each place where their address or name stands in a note, a conversation or a trace."""


def _identify(tx: Tx, typed: str) -> Person:
    typed = words.one_line(typed).lower()
    if not 0 < len(typed) <= 254 or ("@" in typed and not words.is_address(typed)):
        raise Refusal("Give the customer's email address, or their id in your sales.")
    return customers.identify(tx, typed)


def _held(tx: Tx, person: Person) -> Held:
    row = customers.subscriber(tx, person.email)
    held = Held(
        row,
        customers.orders(tx, person),
        customers.purchases(tx, person),
        customers.mailed(tx, person),
        customers.campaigns_drafted_for(tx, row.id) if row else [],
        shoppers.held(tx, person.email),
        list(dict.fromkeys(part for each in mentions.find(tx, person) for part in _excerpts(each, person))),
    )
    if not any(vars(held).values()):
        was_erased = any(erased.has(tx, key) for key in person.keys)
        raise NotFound("That customer has been erased." if was_erased else "Nothing is held on that address or id.")
    return held


def _excerpts(mention: Mention, person: Person) -> Iterator[Mention]:
    """The same text may list other customers, whose addresses are not theirs to see."""
    text = re.sub(
        r"[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+",
        lambda found: found[0] if found[0].lower() == person.email else "…",
        mention.text,
    )
    for found in re.finditer(person.pattern, text, re.I):
        yield Mention(mention.table, text[max(found.start() - _AROUND, 0) : found.end() + _AROUND])


def look_up(tx: Tx, typed: str) -> Held:
    return _held(tx, _identify(tx, typed))


def export_customer(app: App, who: Visitor, typed: str) -> Held:
    with app.db.write(who.store_id) as tx:
        held = look_up(tx, typed)
        audit.record(tx, "exported", "Exported what is held on a customer.", actor=who.person)
    return held


def erase_customer(app: App, who: Visitor, typed: str) -> str:
    """It is no proposal, since that would keep their address. The rehearsal's copy goes first, so it can be retried."""
    with app.db.holding(Lock.COPY, who.store_id) as no_copying:
        if no_copying is None:
            raise Refusal("A rehearsal of this store is being played. Try again when it has finished.")
        with app.db.read(who.store_id) as tx:
            if tx.store.copy_of:
                raise Refusal("This is a rehearsal's copy. Erase the customer in the store itself, which covers both.")
            person = _identify(tx, typed)
            row = _held(tx, person).subscriber
            if waiting := shoppers.waiting_orders(tx, person.email):
                raise Conflict(f"They are still waiting for {words.some(waiting)}. Hand it over or cancel it first.")
        for store_id in filter(None, (stores.copy_of(app.db, who.store_id), who.store_id)):
            _erase(app, store_id, who, person)
            catch_up(app, store_id)
    text = "Erased. No import or sync brings them back, and no campaign goes to them. Erase them on your platform too."
    if row and row.tell_platform:
        text += " They had unsubscribed here, which your platform has not been told."
    if person.email and person.email not in person.details:
        text += " The address stays where it is a supplier's, a colleague's or your own."
    return text


def _erase(app: App, store_id: int, who: Visitor, person: Person) -> None:
    with app.db.read(store_id) as tx:
        seen = artifacts.text_ids(tx)
    # Storage is read before any lock is taken. New contents commit as rows, and move there like any artifact.
    files = dict(_files_without(app, store_id, seen, person))
    with app.db.write(store_id) as tx:
        tx.lock(Lock.IMPORT)
        tx.lock(Lock.WRITES)
        files |= _files_without(app, store_id, artifacts.text_ids(tx) - seen, person)
        for artifact_id, content in files.items():
            artifacts.replace(tx, artifact_id, content)
        for proposal_id in customers.proposals_naming(tx, person):
            waiting, cause = proposals.get(tx, proposal_id), "It named a customer who was erased."
            runs.wake(tx, waiting.run_id)
            proposals.close(tx, proposal_id, "withdrawn", who.person, cause)
            about = audit.About(waiting.event_id, None, proposal_id)
            audit.record(tx, "withdrawn", f"Withdrew: {waiting.preview.title}. {cause}", about, who.person)
        audit.record(tx, "erased", "Erased a customer.", actor=who.person)
        customers.erase(tx, person)


def _files_without(app: App, store_id: int, ids: Iterable[int], person: Person) -> Iterator[tuple[int, bytes]]:
    for artifact_id in ids:
        with suppress(NotFound):
            name, content = read_artifact(app, store_id, artifact_id)
            if (rest := person.taken_out_of(name, content)) != content:
                yield artifact_id, rest


def suppress_address(app: App, who: Visitor, address: str, remove: bool = False) -> str:
    address = words.one_line(address).lower()
    if not words.is_address(address):
        raise Refusal(f'"{address}" is not an email address.')
    with app.db.write(who.store_id) as tx:
        if remove and address not in audiences.suppressed(tx):
            raise NotFound(f"{address} is not on the suppression list.")
        audiences.suppress(tx, address, None if remove else f"Added by {who.person}")
        what = "Took an address off" if remove else "Added an address to"
        audit.record(tx, "suppressed", f"{what} the suppression list.", actor=who.person)
    return f"{address} is {'off' if remove else 'on'} the suppression list."
