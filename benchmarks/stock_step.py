"""The stock step for all twelve suppliers at once, from due to stored proposals, beside a LightGBM forecast."""

import importlib
import sys

import numpy

from benchmarks.gift_shop import FILES, SHARED, new_store, scratch_app
from benchmarks.timing import side_by_side, verdict
from tminus.actions.events import add_event
from tminus.db import proposals
from tminus.graphs.resume import resume

sys.path.append(str(SHARED / "baselines"))
peer_data = importlib.import_module("forecast").Data("gift-shop")
origin = peer_data.dates.get_loc("2011-11-11")


def peer() -> None:
    peer_data.fcache.clear()
    peer_data.lightgbm(origin, 0, 28, numpy.arange(len(peer_data.skus)))


with scratch_app() as app:
    who = new_store(app, files=FILES)
    event = add_event(app, who, "Black Friday", "2011-11-25", "2011-11-28", "20", None)
    with app.db.write(who.store_id) as tx:
        tx.run("UPDATE stores SET rehearsal_now = '2011-11-11 09:00Z'")

    def step() -> None:
        with app.db.write(who.store_id) as tx, tx.conn.transaction(force_rollback=True):
            resume(tx, event.id)
            assert len(proposals.inbox(tx)) == 12

    ours, theirs = side_by_side({"T-Minus, the whole step": step, "LightGBM, the forecast alone": peer}).values()
    verdict("Times the speed of LightGBM", theirs.seconds / ours.seconds, theirs.seconds >= 2 * ours.seconds, "2")
