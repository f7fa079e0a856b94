"""Tools for the store as a whole."""

from tminus.assistant.arguments import Day, Skip, Text
from tminus.assistant.found import MOST_ROWS, Found
from tminus.assistant.tool import reads
from tminus.db import gaps, history, proposals, reports, services
from tminus.db.database import Tx
from tminus.domain.settings import StoreSettings
from tminus.tools.status import get_status


@reads("health problem wrong broken error failed stuck working okay overview sync connected setup missing data alert")
def get_store_status(tx: Tx) -> Found:
    """The store's date, currency and connections, with failures, notices and what is still to set up. Use it for
    whether all is well.

    Not for what waits for a decision: use list_proposals.
    """
    status = get_status(tx)
    told = {
        "failure": [f"{each.what}: {each.cause}" for each in status.failing],
        "expired": [f"{each.id} ({each.title})" for each in status.expired],
        "to set up": status.to_set_up + gaps.gaps(tx),
        "notice": [each.text for each in reversed(status.notices)],
    }
    facts = {
        "now": tx.now,
        "currency": tx.store.currency_code,
        "rehearsal": tx.store.rehearsal,
        "sales_known_until": history.last_day(tx),
        "proposals_waiting": proposals.count_open(tx),
        "connected_to": [each.name for each in services.every(tx) if each.kind == "platform"],
    }
    return Found(tx.store.name, [{"kind": kind, "text": text} for kind, texts in told.items() for text in texts], facts)


@reads("configuration configured preference rule maximum minimum allowed budget tax vat default")
def list_settings(tx: Tx, search: Text = "", skip: Skip = 0) -> Found:
    """The store's settings and limits, such as its margin floor, deepest discount and cash cap. Use it to explain a
    refusal. Only the merchant changes them, under Set-up.

    Not for the state of the store: use get_store_status.
    """
    rows = [
        {"setting": name, "value": value, "meaning": meaning}
        for name, value in tx.store.settings
        for meaning in [StoreSettings.model_fields[name].description]
        if search.lower().replace("_", " ") in f"{name.replace('_', ' ')} {meaning}".lower()
    ]
    return Found("Settings." if rows else "No setting matches. Try without a search.", rows[skip:])


@reads("history activity trail record happened changed approved rejected did recent")
def search_audit_log(
    tx: Tx, search: Text = "", start: Day | None = None, end: Day | None = None, skip: Skip = 0
) -> Found:
    """The audit log, newest first: who proposed, decided or changed what, and when. Use it for what was done.

    Not for sales figures: use summarize_sales.
    """
    rows = reports.audit_entries(tx, search, start, end, skip, MOST_ROWS + 1)
    return Found("The audit log." if rows else "No entry matches. Try one shorter word.", rows)
