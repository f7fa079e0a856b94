"""The demo store: the generated shop on a rehearsal clock, three weeks before a sale."""

import tempfile
from datetime import timedelta
from pathlib import Path

from tminus.actions.clock import advance_clock
from tminus.actions.events import add_event
from tminus.actions.imports import import_files
from tminus.actions.storefront import set_open
from tminus.actions.stores import change_settings, create_store
from tminus.app import App
from tminus.db import events, stores
from tminus.db.credentials import Visitor
from tminus.demo import shop
from tminus.demo.small_shops import open_small_shops

NAME = "Demo shop"
_SEASONS = ("Winter", "Spring", "Summer", "Autumn")
_SETTINGS = {
    "tax_included": "20",
    "owner_email": "owner@demo-shop.example",
    "mail_from": "hello@demo-shop.example",
    "shop_url": "https://demo-shop.example",
    "postal_address": "1 Example Street, Exampleton",
}


def open_demo(app: App) -> int:
    """Creates it the first time. After that it carries on where it was left."""
    today = app.db.clock().date()
    friday = today + timedelta((4 - today.weekday()) % 7)
    store_id = next(iter(stores.names(app.db, demo=True)), None)
    who = Visitor(store_id or create_store(app, NAME, "GBP", "Europe/London", f"{friday}T09:00", demo=True), "the demo")
    open_small_shops(app)
    with app.db.read(who.store_id) as tx:
        if events.between(tx, tx.today.min, most=1):
            return who.store_id
    sale = [tx.today + timedelta(21 + day) for day in range(4)]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in shop.files(tx.today, sale).items():
            Path(folder, name).write_text(content, encoding="utf-8", newline="")
        import_files(app, who, sorted(Path(folder).iterdir()))
    change_settings(app, who, _SETTINGS)
    set_open(app, who, True)
    add_event(app, who, f"{_SEASONS[sale[0].month % 12 // 3]} sale", str(sale[0]), str(sale[-1]), "20", None)
    advance_clock(app, who, tx.now.isoformat())
    return who.store_id
