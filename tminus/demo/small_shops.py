"""Three small made-up shops, for trying shoppers' agents on."""

from datetime import timedelta
from importlib.resources import as_file, files

from tminus.actions.imports import import_files
from tminus.actions.storefront import set_open
from tminus.actions.stores import change_settings, create_store
from tminus.app import App
from tminus.db import stores
from tminus.db.credentials import Visitor
from tminus.db.shop import terms

SHOPS = {
    "grocer": ("Demo grocer", "USD", "America/New_York"),
    "printer": ("Demo print shop", "USD", "America/Chicago"),
    "gifts": ("Demo gift shop", "GBP", "Europe/London"),
}
_COUNTED_DAYS_AGO = 5


def open_small_shops(app: App) -> None:
    known = {name: key for key, name in stores.names(app.db).items()}
    demos, counted = stores.names(app.db, demo=True), app.db.clock().date() - timedelta(_COUNTED_DAYS_AGO)
    for folder, (name, currency, zone) in SHOPS.items():
        store_id = known.get(name) or create_store(app, name, currency, zone, f"{counted}T09:00", demo=True)
        with app.db.read(store_id) as tx:
            is_stocked = terms.get(tx).policies
        if not is_stocked and (name not in known or store_id in demos):
            stock_small_shop(app, Visitor(store_id, "the demo"), folder)


def stock_small_shop(app: App, who: Visitor, folder: str) -> None:
    """Its clock then moves on, so that stock which is trusted for only a short while has gone stale."""
    change_settings(app, who, {"restock_weeks": "0"})
    with as_file(files("tminus.demo") / "shops" / folder) as path:
        import_files(app, who, sorted(path.glob("*.csv")))
    with app.db.write(who.store_id) as tx:
        stores.set_clock(tx, tx.now + timedelta(_COUNTED_DAYS_AGO))
    set_open(app, who, True)
