"""The stock step for all twelve suppliers at once, from due to stored proposals, beside a LightGBM forecast."""

import numpy

from benchmarks.accuracy import baseline
from benchmarks.forecast_speed import repeated_data
from benchmarks.gift_shop import gift_store
from benchmarks.timing import at_each_size, side_by_side, verdict
from tminus.actions.events import add_event
from tminus.db import proposals
from tminus.graphs.resume import resume


def measure(size: int) -> dict[str, float]:
    data = repeated_data(baseline("forecast").Data("gift-shop"), size)

    def peer() -> None:
        data.fcache.clear()
        data.lightgbm(data.dates.get_loc("2011-11-11"), 0, 28, numpy.arange(len(data.skus)))

    with gift_store(size) as (app, who):

        def step() -> None:
            with app.db.write(who.store_id) as tx, tx.conn.transaction(force_rollback=True):
                resume(tx, event.id)
                assert len(proposals.inbox(tx)) == 12

        def set_clock(day: str) -> None:
            with app.db.write(who.store_id) as tx:
                tx.run("UPDATE stores SET rehearsal_now = %s", [f"{day} 09:00Z"])

        # Added while its step is not yet due.
        set_clock("2011-10-15")
        event = add_event(app, who, "Black Friday", "2011-11-25", "2011-11-28", "20", None)
        set_clock("2011-11-11")
        ours, theirs = side_by_side({"T-Minus, the whole step": step, "LightGBM, the forecast alone": peer}).values()
    verdict("Times the speed of LightGBM", theirs.seconds / ours.seconds, theirs.seconds >= 2 * ours.seconds, "2")
    return {"The stock step": ours.seconds}


if __name__ == "__main__":
    at_each_size(measure)
