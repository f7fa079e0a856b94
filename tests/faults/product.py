"""T-Minus, as the harness runs it: the same calls as `tminus serve` and `tminus worker`, on the harness's clock."""

from outside_server import KEY
from shop import Shop

from tminus.actions import connections, outside_tools
from tminus.app import open_app
from tminus.config import read_config
from tminus.db import credentials, due
from tminus.scheduler.worker import working
from tminus.web.server import serve


def program(clock, listening):
    with open_app(read_config(), clock) as app:
        if listening:
            return serve(app, listening, [], "Owner", browser=False)
        with working(app):
            return app.stopping.wait()


def set_up(app, merchant, texter):
    """Returns the store's API token."""
    shop = Shop(app, app.config.folder, timezone="UTC", clock=app.db.clock)
    # A chain of six days rather than three weeks, so that the days are full.
    shop.set(stock_days=3, pricing_days=2, campaign_days=1, review_days=1, decision_days=1)
    shop.set(owner_email=merchant.owner, mail_gap_hours=1)
    connections.connect_platform(app, shop.who, merchant.shop.platform, merchant.shop.values)
    connections.allow_writes(app, shop.who, True)
    outside_tools.add_http_server(app, shop.who, "post", texter.url, KEY)
    readers = "".join(f"{address},yes\n" for address in merchant.subscribers)
    shop.load(
        "supplier,email,lead_time_days\n" + "".join(f"{sku},{to},1\n" for sku, to in merchant.suppliers.items()),
        "sku,cost,supplier\n" + "".join(f"{sku},4,{sku}\n" for sku in merchant.suppliers),
        f"email,accepts_marketing\n{merchant.opted_out},no\n{readers}",
    )
    merchant.store_id = shop.id
    return credentials.issue(app.db, "token", shop.who)


def is_idle(app):
    with app.db.connection() as conn:
        sql = " UNION ALL ".join(f"SELECT FROM {table} WHERE due_at <= %(now)s" for table in due.ALL_WORK)
        return not conn.execute(sql, {"now": app.db.clock()}).rowcount


def stranded(app):
    with app.db.connection() as conn:
        sql = "SELECT store_id, id, step FROM runs WHERE graph <> 'restock' AND num_nonnulls(interrupt_id, step) > 0"
        return [f"run {run} of store {store} is still at {step}" for store, run, step in conn.execute(sql)]
