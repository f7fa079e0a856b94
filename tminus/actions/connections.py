"""Connecting a store to its platform, mail server, model and calendars."""

from collections.abc import Mapping
from contextlib import closing
from urllib.parse import quote, urlsplit

from tminus.actions.catch_up import catch_up, catch_up_on
from tminus.app import App
from tminus.connectors.network import Network
from tminus.connectors.platforms.access import is_loopback
from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import ShopInfo
from tminus.db import audit, mirrors, sales, services, stores
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.services import Service
from tminus.domain import words
from tminus.domain.refusal import Conflict, NotFound, Refusal


def connect_platform(app: App, who: Visitor, name: str, typed: Mapping[str, str]) -> str:
    """It stays read-only until writes are allowed. New credentials for the same shop keep what was allowed."""
    if name not in PLATFORMS:
        raise NotFound(f'There is no platform "{name}". There is: {", ".join(PLATFORMS)}.')
    fields = [each.name for each in PLATFORMS[name].credentials]
    if unknown := set(typed) - set(fields):
        raise Refusal(f'{PLATFORMS[name].title} takes no "{min(unknown)}". It takes: {", ".join(fields)}.')
    values = {field: text for field in fields if (text := words.one_line(typed.get(field, "")))}
    with app.db.read(who.store_id) as tx:
        if tx.store.rehearsal:
            raise Refusal("A rehearsal connects to no platform. Connect a real store, and rehearse on a copy of it.")
    with closing(PLATFORMS[name](values, Network(app.config.allow_private))) as platform:
        shop = platform.shop()
    if shop.currency != tx.store.currency_code:
        raise Refusal(f"{shop.name} sells in {shop.currency}, but this store is in {tx.store.currency_code}.")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        old = services.find(tx, "platform")
        identity = {
            "platform": name,
            "shop": words.one_line(shop.name),
            "known_by": [*map(words.one_line, shop.known_by)],
        }
        if old and not (old.state["platform"] == name and _is_same_shop(old, shop)):
            raise Conflict(f"This store is connected to {old.state['shop']} on {old.name}. Disconnect that first.")
        if old is None:
            _refuse_in_mid_sale(tx, "connect")
        if files := services.find(tx, "uploads"):
            services.remove(tx, files)
            mirrors.forget(tx)
        services.save(tx, "platform", platform.title, values, {**identity, "notes": list(shop.notes), "webhooks": None})
        if shop.taxes_included is False and (settings := stores.locked_settings(tx)).tax_included is None:
            stores.save_settings(tx, settings.changed({"tax_included": "0"}))
        text = f"Connected to {identity['shop']} on {platform.title}" + ("." if old else ", read-only for now.")
        audit.record(tx, "connected", text, actor=who.person)
    catch_up(app, who.store_id)
    return " ".join([text, *shop.notes])


def _is_same_shop(old: Service, shop: ShopInfo) -> bool:
    # A connection that an earlier release made knows only the shop's name.
    if "known_by" not in old.state:
        return bool(old.state["shop"] == words.one_line(shop.name))
    return any(words.one_line(each) in old.state["known_by"] for each in shop.known_by)


def _platform(tx: Tx) -> Service:
    tx.lock(Lock.WRITES)
    if service := services.find(tx, "platform"):
        return service
    raise NotFound("This store is connected to no platform.")


def _refuse_in_mid_sale(tx: Tx, verb: str) -> None:
    if sales.any_unfinished(tx) or mirrors.owed_prices(tx):
        raise Conflict(f"A sale is approved or running, or its prices are not back yet. End it first, then {verb}.")


def allow_writes(app: App, who: Visitor, allowed: bool) -> str:
    with app.db.write(who.store_id) as tx:
        service = _platform(tx)
        if not allowed:
            _refuse_in_mid_sale(tx, "go read-only")
        elif not service.state.get("may_write"):
            mirrors.drop_owed_stock(tx)
        services.note(tx, service, may_write=allowed)
        services.poke(tx)
        text = (
            f"T-Minus may now write approved changes to {service.name}." if allowed else f"{service.name} is read-only."
        )
        audit.record(tx, "connected", text, actor=who.person)
    catch_up(app, who.store_id)
    return text


def sync_now(app: App, who: Visitor) -> None:
    with app.db.write(who.store_id) as tx:
        service = _platform(tx)
        services.note(tx, service, heard=True)
        services.poke(tx)
    if failing := catch_up_on(app, who.store_id, f"services:{service.id}"):
        raise Refusal(f"{failing.what} failed: {failing.cause}")


def disconnect(app: App, who: Visitor, service_id: int) -> str:
    """Its credentials are deleted. What was read from it stays."""
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        service = next((each for each in services.every(tx) if each.id == service_id and each.kind != "uploads"), None)
        if service is None:
            raise NotFound(f"No connection has the id {service_id}. `tminus connect list` shows them.")
        if service.kind == "platform":
            _refuse_in_mid_sale(tx, "disconnect")
            mirrors.forget(tx)
        services.remove(tx, service)
        audit.record(tx, "disconnected", f"Disconnected {service.name}.", actor=who.person)
    return f"Disconnected {service.name}."


def _save(app: App, who: Visitor, kind: services.Kind, name: str, values: Mapping[str, str], **state: object) -> str:
    with app.db.write(who.store_id) as tx:
        services.save(tx, kind, name, values, state)
        audit.record(tx, "connected", f"Set up the {kind} at {name}.", actor=who.person)
    catch_up(app, who.store_id)
    return f"Saved {name}."


def connect_mail(app: App, who: Visitor, host: str, port: str, user: str, password: str) -> str:
    """Port 465 speaks TLS from the start, and any other begins with STARTTLS."""
    host, port = host.strip().lower(), port.strip() or "587"
    if not host or not all(char.isalnum() or char in ".-" for char in host):
        raise Refusal(f'"{host}" is not a server\'s name, such as smtp.example.com.')
    if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536):
        raise Refusal(f'"{port}" is not a port. Most providers use 587.')
    Network(app.config.allow_private).check(host, int(port))
    login = f"{quote(user.strip(), safe='')}:{quote(password, safe='')}@" if user.strip() else ""
    return _save(app, who, "mail", f"{host}:{port}", {"url": f"smtp{'s' * (int(port) == 465)}://{login}{host}:{port}"})


def _host_of(app: App, url: str, what: str) -> str:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise Refusal(f"The {what}'s address must start with https://.")
    Network(app.config.allow_private).check(parts.hostname, port)
    return parts.hostname


def connect_model(app: App, who: Visitor, model: str, url: str, key: str) -> str:
    model, url = words.one_line(model)[:200], words.one_line(url) or "https://api.openai.com/v1"
    if not model:
        raise Refusal("Name the model.")
    host, key = _host_of(app, url, "model"), key.strip()
    if key and urlsplit(url).scheme == "http" and not is_loopback(host):
        raise Refusal("Use the model's https address, or no key: with http, others could read the key.")
    return _save(app, who, "model", f"{model} at {host}", {"model": model, "url": url, "key": key})


def subscribe_to_calendar(app: App, who: Visitor, url: str, as_sales: bool) -> str:
    from tminus.connectors.calendar_feed import fetch
    from tminus.connectors.files.ics import read_calendar

    url = words.one_line(url).replace("webcal://", "https://", 1)
    host = _host_of(app, url, "calendar")
    with app.db.read(who.store_id) as tx:
        if any(each.kind == "calendar" and services.values(tx, each)["url"] == url for each in services.every(tx)):
            raise Conflict("This calendar is subscribed to already.")
    entries = read_calendar(fetch(Network(app.config.allow_private), url), tx.today, tx.store.zone)
    saved = _save(app, who, "calendar", f"the calendar at {host}", {"url": url}, as_sales=as_sales, by=who.person)
    return f"{saved} It has {words.count(len(entries), 'event')} in the coming year."
