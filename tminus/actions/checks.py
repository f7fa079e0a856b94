"""Whether each part of a store's set-up works. The set-up page's test buttons and `tminus doctor` both ask here."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from email.headerregistry import Address
from typing import Literal

from tminus.app import App
from tminus.connectors import model, smtp
from tminus.connectors.mime import Mime
from tminus.db import catalogue, due, gaps, history, services, terms
from tminus.db.database import Tx
from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.catalogue import set_aside
from tminus.domain.letter import Letter
from tminus.domain.outlook import STALE_AFTER_DAYS
from tminus.domain.prices import Floors, discounted
from tminus.domain.questions import copy_question
from tminus.domain.refusal import Refusal
from tminus.scheduler.platform.link import open_platform
from tminus.tools.health import get_health
from tminus.tools.status import mail_gaps

Part = Literal["store", "data", "suppliers", "limits", "mail", "model"]


@dataclass(frozen=True)
class Check:
    part: Part
    found: str
    missing: list[str]
    failed: str | None = None


def check(app: App, store_id: int, part: Part, reach_out: bool = True, send_mail: bool = False) -> Check:
    """Without `reach_out`, only what the database knows."""
    with app.db.read(store_id) as tx:
        found, missing = _LOOK[part](tx)
    try:
        tried = _try(app, store_id, part, send_mail) if reach_out else ""
    except (Refusal, OSError) as error:
        return Check(part, found, missing, f"The {part} test failed: {str(error).rstrip('.')}.")
    return Check(part, f"{found} {tried}".strip(), missing)


def _store(tx: Tx) -> tuple[str, list[str]]:
    store = tx.store
    tax = f"Prices are taken to include {words.percent(store.tax_included)} tax."
    missing = ["Say how much tax your prices include."] * (
        store.settings.tax_included is None and store.tax_included > 0
    )
    failing = [f"{each.what} failed: {each.cause}" for each in due.failing(tx)]
    return (
        f"It is {store.show_time(tx.now)} in {store.name}, which sells in {store.currency_code}. {tax}",
        missing + failing,
    )


def _data(tx: Tx) -> tuple[str, list[str]]:
    last, platform = history.last_day(tx), services.find(tx, "platform")
    missing = [text for text in gaps.gaps(tx) if not text.startswith("Suppliers")]
    if platform and not platform.state.get("may_write"):
        missing.append(f"{platform.name} is read-only, so no sale can be approved.")
    missing += [each.text for each in get_health(tx) if each.part == "sync" and not each.ok]
    if last and (age := (tx.today - last).days) > max(STALE_AFTER_DAYS.values()):
        missing.append(f"Your sales end {age:,} days ago. Import newer ones, or plans rest on old figures.")
    sales = f", with sales up to {words.days(last, last)}" if last else ""
    return f"{words.count(len(terms.product_ids(tx, terms.Search())), 'product')}{sales}.", missing


def _suppliers(tx: Tx) -> tuple[str, list[str]]:
    every = catalogue.suppliers(tx)
    ready = sum(each.email is not None and each.lead_time_days is not None for each in every)
    missing = [text for text in gaps.gaps(tx) if text.startswith("Suppliers")]
    if not every:
        return "There are no suppliers yet.", ["Name each product's supplier, or nothing can be ordered."]
    return f"{ready} of {words.count(len(every), 'supplier')} have an address and a lead time.", missing


def _limits(tx: Tx) -> tuple[str, list[str]]:
    floors, settings = Floors(tx.store), tx.store.settings
    priced = [
        (each.price, each.cost) for each in catalogue.products(tx) if each.price and not set_aside(each, settings)
    ]
    if not priced:
        return "No proposal may go beyond these.", []
    full = sum(
        floors.of(price, cost).price <= discounted(price, settings.usual_discount, tx.store.currency)
        for price, cost in priced
    )
    return (
        f"Your limits let {full:,} of {words.count(len(priced), 'product')} "
        f"take {words.percent(settings.usual_discount)} off.",
        [],
    )


def _mail(tx: Tx) -> tuple[str, list[str]]:
    if tx.store.rehearsal:
        return "A rehearsal's mail is captured, and never sent.", []
    return (
        f"Mail comes from {tx.store.settings.mail_from}." if tx.store.settings.mail_from else "No mail can go out yet.",
        mail_gaps(tx),
    )


def _model(tx: Tx) -> tuple[str, list[str]]:
    return (
        "A model is set up." if services.has_model(tx) else "There is no model, so mail is worded from a template."
    ), []


_LOOK: dict[Part, Callable[[Tx], tuple[str, list[str]]]] = {
    "store": _store,
    "data": _data,
    "suppliers": _suppliers,
    "limits": _limits,
    "mail": _mail,
    "model": _model,
}


def _try(app: App, store_id: int, part: Part, send_mail: bool) -> str:
    with app.db.read(store_id) as tx:
        service = services.find(tx, "platform") if part == "data" else None
        platform = service and open_platform(tx, service)
        chosen = services.model(tx) if part == "model" and services.has_model(tx) else None
        url = services.smtp_url(tx) if part == "mail" and not tx.store.rehearsal and services.has_mail(tx) else None
    if part == "store":
        folder = f"{store_id}/{new_id('check-')}"
        app.storage.put(f"{folder}/file", b"ok")
        app.storage.get(f"{folder}/file")
        app.storage.delete_all(folder)
        return "The database and the file storage work."
    if platform:
        with closing(platform):
            return f"{platform.title} answers as {platform.shop().name}."
    if chosen:
        model.ask(chosen, copy_question(tx.store.name, "A sale", None, discounted=True))
        return "It answers."
    return _try_mail(tx, url, send_mail) if url else ""


def _try_mail(tx: Tx, url: str, send_mail: bool) -> str:
    sender, owner = tx.store.settings.mail_from, tx.store.settings.owner_email
    with smtp.Connection(url, tx.config) as connection:
        if not (send_mail and sender and owner):
            return "The mail server lets us in."
        letter = Letter(f"{tx.store.name}: a test", "T-Minus can send mail.\n")
        content = Mime(letter, Address(tx.store.name, addr_spec=sender)).for_reader(owner, None, None, tx.now)
        outcome = connection.send(sender, owner, content)
    if outcome.status != "sent":
        raise Refusal(outcome.detail or "")
    return f"A test went to {owner}."
