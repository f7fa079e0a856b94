"""A live store comes back from a backup stopped, since it cannot know what went out afterwards."""

from datetime import datetime

from tminus.db import audit, campaigns, proposals, restored, sales, stop
from tminus.db.audit import THE_STORE
from tminus.db.database import Lock, Tx
from tminus.domain import words
from tminus.domain.proposal import PLANNED_KINDS
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.tell import notify


def stop_restored(tx: Tx, made_at: datetime) -> list[str]:
    """Returns what may have happened since."""
    tx.lock(Lock.WRITES)
    restored.expect_on_platform(tx)
    begun = [sale for sale in sales.started(tx) if sale.status == "scheduled"]
    for sale in begun:
        sales.set_status(tx, sale, "running")
    reconcile_prices(tx)
    restored.drop_old_notices(tx)
    stop.press(tx, audit.SYSTEM, made_at)
    campaigns.wake_postponed(tx)
    stop.hold_all_due(tx)
    stop.hold_all_failed(tx)
    stop.doubt_all(tx, stop.MAYBE_GONE)

    unknown = [
        f"The sale from {tx.store.show_time(sale.starts_at)} is taken to have started, and ends as approved."
        for sale in begun
    ]
    harmless = set(restored.HARMLESS_TWICE) - set(PLANNED_KINDS)
    if waiting := [each.title for each in proposals.inbox(tx) if each.kind not in harmless]:
        unknown.append(f"These were waiting, and you may have approved them since: {words.some(waiting, 30)}.")
    if missed := restored.steps_missed(tx):
        unknown.append(
            f"Steps have fallen due since for {words.some(missed, 10)}. Orders, prices or mail that you approved in "
            "them are not known here: check with your suppliers, and check the prices in your shop."
        )
    unknown.append(
        f"Restored from a backup of {tx.store.show_time(made_at)}. "
        "Anyone who unsubscribed here, was erased or lost their access after that is back as they were."
    )
    for text in unknown:
        notify(tx, "restored", text, THE_STORE, subject=None)
    return [*(f"{each.what}. {each.doubt}" for each in stop.held(tx)), *unknown]
