"""Writing to the platform what was approved here. Each write is noted before it leaves, and read back after."""

import hashlib
from collections.abc import Sequence

from tminus.connectors.platforms.platform import Write, Written
from tminus.connectors.platforms.writing import batches
from tminus.db import audiences, audit, campaigns, mirrors, product_history, sales, stop, sync
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.db.mirrors import OwedPrice
from tminus.domain import words
from tminus.domain.reconcile import Label
from tminus.scheduler.platform.link import Link
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.tell import notify

_BATCH = 250
_ROUNDS = 3
"""A value that moved on the platform is worked out again, but not for ever."""


def push_prices(link: Link) -> list[str]:
    """Returns the prices that the platform would not put back, each with its reason."""
    not_restored: dict[int, str] = {}
    for _ in range(_ROUNDS):
        with link.writing() as tx:
            owed = {each.variant_id: each for each in _may_go(tx) if each.product_id not in not_restored}
            mirrors.prices_on_their_way(tx, owed.values())
        if not owed:
            break
        writes = [Write(each.variant_id, each.there, each.due) for each in owed.values()]
        results: list[Written[Label]] = []
        for batch in batches(link.platform.write_prices(writes), _BATCH):
            with link.writing() as tx:
                not_restored |= _take_results(tx, link, owed, batch)
                if any(each.outcome != "refused" or owed[each.variant_id].is_sale_price for each in batch):
                    campaigns.wake_postponed(tx)
                stopped = stop.is_stopped(tx)
            results += batch
            if stopped and not all(map(_ends_a_sale, owed.values())):
                break
        with link.writing() as tx:
            _report(tx, link, owed, results)
    return list(not_restored.values())


def _may_go(tx: Tx) -> list[OwedPrice]:
    owed = mirrors.owed_prices(tx)
    return list(filter(_ends_a_sale, owed)) if stop.is_stopped(tx) else owed


def _ends_a_sale(price: OwedPrice) -> bool:
    """It goes back to the regular price, or up to that of a sale which is still running."""
    return not price.is_sale_price or (price.due.price or 0) > (price.there.price or 0)


def _take_results(tx: Tx, link: Link, owed: dict[str, OwedPrice], results: Sequence[Written[Label]]) -> dict[int, str]:
    live = {
        owed[each.variant_id].product_id: each.live.in_decimals_of(tx.store.currency) for each in results if each.live
    }
    changed = mirrors.absorb_prices(tx, live, settled=True, has_compare_at=link.platform.has_compare_at)
    sync.archive(tx, [owed[each.variant_id].product_id for each in results if each.live is None])
    refused = [(owed[each.variant_id], each.detail) for each in results if each.outcome == "refused" and each.live]
    running = [sale.id for sale in sales.started(tx)]
    if never_started := [price.product_id for price, _ in refused if price.is_sale_price]:
        sales.take_off(tx, running, never_started)
    if changed or never_started:
        sales.note_own_prices(tx, changed)
        reconcile_prices(tx)
    return {price.product_id: f"{price.sku} ({why})" for price, why in refused if not price.is_sale_price}


def _report(tx: Tx, link: Link, owed: dict[str, OwedPrice], results: Sequence[Written[Label]]) -> None:
    if written := sum(each.outcome == "written" for each in results):
        audit.record(tx, "pushed", f"Wrote {words.count(written, 'price')} to {link.service.name}, and read them back.")
    refused = [each for each in results if each.outcome == "refused" and owed[each.variant_id].is_sale_price]
    if refused:
        listed = words.some([f"{owed[each.variant_id].sku} ({each.detail})" for each in refused], 100)
        text = f"{link.service.name} refused {words.count(len(refused), 'sale price')}, which left the sale: {listed}."
        notify(tx, "refused", text, About(), subject="some sale prices were refused")


def push_stock(link: Link) -> None:
    for _ in range(_ROUNDS):
        with link.writing() as tx:
            owed = {} if stop.is_stopped(tx) else {each.variant_id: each for each in mirrors.owed_stock(tx)}
            mirrors.stock_on_its_way(tx, [each.product_id for each in owed.values()])
        if not owed:
            return
        writes = [Write(each.variant_id, each.there, each.due) for each in owed.values()]
        # The same writes get the same key only until one of them is heard of again.
        key = digest(tx.store.id, link.service.state.get("stock_round"), writes)
        results = list(link.platform.write_stock(writes, key))
        with link.writing() as tx:
            accounted, lost = {}, []
            for result in results:
                count = owed[result.variant_id]
                if result.outcome == "written":
                    accounted[count.product_id] = count.due
                elif result.outcome == "changed_there" and not count.maybe_sent:
                    accounted[count.product_id] = count.there
                else:
                    accounted[count.product_id] = count.due
                    lost.append(f"{count.sku} ({result.detail or 'it changed there meanwhile'})")
            mirrors.absorb_stock(tx, {owed[each.variant_id].product_id: each.live for each in results}, accounted)
            product_history.record(tx)
            link.note(tx, stock_round=key)
            if written := sum(each.outcome == "written" for each in results):
                audit.record(tx, "pushed", f"Wrote {words.count(written, 'stock count')} to {link.service.name}.")
            if lost:
                text = f"{link.service.name}'s count stands, and may lack what you booked for: {words.some(lost, 50)}."
                notify(tx, "refused", text, About(), subject="check some stock counts")


def push_opt_outs(link: Link) -> None:
    while True:
        with link.begin() as tx:
            addresses = audiences.to_tell_platform(tx)
        if not addresses:
            return
        for address in addresses:
            link.platform.unsubscribe(address)
            with link.begin() as tx:
                audiences.told_platform(tx, address)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
