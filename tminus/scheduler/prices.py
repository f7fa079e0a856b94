"""The price reconciler: makes every price what the approved sales say it should be now."""

from collections import defaultdict

from tminus.db import audit, mirrors, product_history, sales, services, stop
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.db.sales import Sale
from tminus.domain import words
from tminus.domain.reconcile import reconcile
from tminus.tools.tell import notify


def reconcile_prices(tx: Tx) -> None:
    """The caller holds the store's write lock."""
    stopped, started = stop.is_stopped(tx), []
    for sale in sales.started(tx):
        if stopped and sale.status == "scheduled" and tx.now < sale.ends_at:
            sales.put_off(tx, sale)
        else:
            started.append(sale)
    if tx.store.prior_price_rule and any(sale.status == "scheduled" for sale in started):
        sales.lower_prior_prices(tx, product_history.lowest_recorded(tx, tx.now))
    changed, restored = {}, 0
    offered: dict[int, int] = defaultdict(int)
    left: dict[int, list[str]] = defaultdict(list)
    for product in sales.priced(tx, running_only=stopped):
        result = reconcile(product.live, product.markdown, product.offers)
        if (result.label, result.markdown, result.leaves) != (product.live, product.markdown, []):
            changed[product.product_id] = result
        restored += result.markdown is None and result.label.price != product.live.price
        for offer in product.offers:
            if offer.sale_id in result.leaves:
                left[offer.sale_id].append(product.sku)
            else:
                offered[offer.sale_id] += 1
    sales.write_prices(tx, changed)
    product_history.record(tx)
    if changed or any(sale.status == "scheduled" or sale.ends_at <= tx.now for sale in started):
        services.poke(tx)
    for sale in started:
        _move_on(tx, sale, offered[sale.id], restored, stopped)
        if skus := left[sale.id]:
            text = (
                f"{words.count(len(skus), 'product')} left the sale, to keep a price that you set: {words.some(skus)}."
            )
            notify(tx, "left_sale", text, _about(sale), subject="products left the sale")


def _about(sale: Sale) -> About:
    return About(sale.event_id, "sale", sale.proposal_id)


def _move_on(tx: Tx, sale: Sale, offered: int, restored: int, stopped: bool) -> None:
    if tx.now < sale.ends_at:
        sales.set_status(tx, sale, "running")
        if sale.status == "scheduled":
            audit.record(tx, "sale_started", f"The sale started on {words.count(offered, 'product')}.", _about(sale))
    elif sale.status == "running":
        sales.set_status(tx, sale, "ended")
        audit.record(tx, "sale_ended", f"The sale ended, and {words.count(restored, 'price')} went back.", _about(sale))
    else:
        sales.set_status(tx, sale, "missed")
        mirrors.may_have_started(tx, sale.id)
        cause = "the store was stopped" if stopped else "T-Minus was not running"
        text = f"A sale never started, because {cause} until after its end. It changed no price."
        notify(tx, "sale_missed", text, _about(sale), subject="a sale was missed")
