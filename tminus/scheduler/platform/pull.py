"""Reading from the platform, which is the system of record: all at first, and then what has changed."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta

import polars as pl

from tminus.connectors.platforms.platform import Customer, Order, Variant
from tminus.connectors.platforms.writing import batches
from tminus.db import audit, imports, mirrors, product_history, sales, sync
from tminus.db.database import Lock, Tx
from tminus.db.shop.terms import set_shown
from tminus.domain import words
from tminus.domain.catalogue import name_key
from tminus.scheduler.platform.customer_orders import keep_orders
from tminus.scheduler.platform.link import Link
from tminus.tools.catalogue_changes import data_changed

EVERY = timedelta(minutes=15)
_WHOLE_CATALOGUE_EVERY = timedelta(days=1)
"""Only a full reading shows what has been deleted."""
_OVERLAP = timedelta(minutes=10)
"""For the platform's clock, and for its search index, which lags."""


def pull(link: Link, between_batches: Callable[[], object]) -> None:
    """`between_batches` lets a sale start or end on time during a long reading."""
    state, platform = link.service.state, link.platform
    with link.begin() as tx:
        began = tx.now
    since = datetime.fromisoformat(state["pulled_at"]) - _OVERLAP if "pulled_at" in state else None
    whole = since is None or began - datetime.fromisoformat(state["listed_at"]) >= _WHOLE_CATALOGUE_EVERY
    seen: set[int] = set()
    for variants in batches(platform.variants(None if whole else since), 2000):
        with link.writing() as tx:
            seen |= _take_variants(tx, link, variants)
    with link.writing() as tx:
        sync.archive(tx, sync.not_among(tx, seen) if whole else [])
        sku_keys, first_sale = sync.sku_keys(tx), date.fromisoformat(state.get("first_sale", str(tx.today)))
    placed = people = 0
    for orders in batches(platform.orders(since), 5000):
        with link.begin() as tx:
            _take_orders(tx, orders, sku_keys)
        placed += len(orders)
        if since is None:
            first_sale = min(first_sale, *(tx.store.day_of(order.placed_at) for order in orders))
        between_batches()
    for customers in batches(platform.customers(since), 5000):
        with link.begin() as tx:
            _take_customers(tx, customers)
        people += len(customers)
        between_batches()
    with link.writing() as tx:
        sync.is_current(tx, first_sale)
        listed = {"listed_at": began.isoformat()} if whole else {}
        link.note(tx, pulled_at=began.isoformat(), first_sale=str(first_sale), **listed)
        if since is None:
            counts = (words.count(*each) for each in ((len(seen), "product"), (placed, "order"), (people, "customer")))
            audit.record(tx, "synced", f"Read {', '.join(counts)} from {link.service.name}.")
            imports.link_lines(tx)
            imports.refresh_statistics(tx)
            data_changed(tx)


def _take_variants(tx: Tx, link: Link, variants: Sequence[Variant]) -> set[int]:
    listed = [
        sync.Listed(
            each.id,
            words.one_line(each.sku),
            words.plain(each.title) or each.sku,
            each.status,
            each.type,
            each.cost and tx.store.currency.exact(each.cost),
            [words.one_line(tag).lower() for tag in each.tags],
            words.one_line(each.vendor or "") or None,
        )
        for each in variants
    ]
    ids = sync.save_variants(tx, listed)
    set_shown(tx, {ids[each.id]: each.shown for each in variants})
    labels = {ids[each.id]: each.label.in_decimals_of(tx.store.currency) for each in variants}
    if mirrors.absorb_prices(tx, labels, settled=False, has_compare_at=link.platform.has_compare_at):
        sales.recheck_running(tx)
    mirrors.note_deliveries(tx, {ids[each.id]: each.on_hand for each in variants})
    accounted = sync.counts(tx, ids.values()) if link.may_write else None
    # Whether a count has an unanswered write of ours in it, only repeating that write can tell.
    unsure = {each.product_id for each in mirrors.owed_stock(tx) if each.maybe_sent and link.may_write}
    mirrors.absorb_stock(tx, {ids[each.id]: each.on_hand for each in variants if ids[each.id] not in unsure}, accounted)
    product_history.record(tx)
    return set(ids.values())


def _take_orders(tx: Tx, orders: Sequence[Order], sku_keys: Mapping[str, str]) -> None:
    tx.lock(Lock.IMPORT)
    latest = {order.number: order for order in orders}
    keep_orders(tx, latest.values())
    # An edited order may have lost a line, so all that was stored of each goes first.
    days = [tx.store.day_of(order.placed_at) for order in orders]
    imports.void_orders(tx, list(latest), (str(min(days) - timedelta(1)), str(max(days) + timedelta(1))))
    rows = [
        (
            str(tx.store.day_of(order.placed_at)),
            key,
            str(line.quantity),
            f"{line.unit_price:f}",
            order.number,
            order.email,
        )
        for order in latest.values()
        for line in (() if order.void else order.lines)
        if line.unit_price > 0 and (key := sku_keys.get(line.variant_id or "") or name_key(words.one_line(line.sku)))
    ]
    if rows:
        columns = ("date", "sku_key", "quantity", "unit_price", "order_id", "customer")
        imports.sales(tx, pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row"))


def _take_customers(tx: Tx, customers: Sequence[Customer]) -> None:
    tx.lock(Lock.IMPORT)
    accepts = {"given": "true", "refused": "false", "unknown": None}
    # Where two customers share an address, the later in this order wins: an opt-out, over all.
    ordered = sorted(customers, key=lambda each: ("unknown", "given", "refused").index(each.consent))
    rows = {
        address: (address, words.one_line(each.name or "") or None, accepts[each.consent])
        for each in ordered
        if words.is_address(address := each.email.strip().lower())
    }
    if rows:
        columns = dict.fromkeys(("email", "name", "accepts_marketing"), pl.String)
        imports.customers(tx, pl.DataFrame(list(rows.values()), columns, orient="row"))
