"""Resumes with tracing, beside the same with its hooks and its triggers taken out."""

from contextlib import nullcontext
from datetime import date, timedelta
from unittest.mock import patch

from benchmarks.gift_shop import new_store, scratch_app
from benchmarks.timing import side_by_side, verdict
from tminus.actions.events import add_event
from tminus.db import runs
from tminus.scheduler.due_work import run_due

CHAINS = 200

with scratch_app() as app:
    who = new_store(app)
    for offset in range(CHAINS):
        day = str(date(2012, 1, 1) + timedelta(offset))
        add_event(app, who, "Sale", day, day, "20", None)
    is_traced = False

    def wake() -> None:
        """Comes before each contender, and they take turns."""
        global is_traced
        is_traced = not is_traced
        with app.db.connection() as conn:
            conn.execute(f"ALTER TABLE runs {'ENABLE' if is_traced else 'DISABLE'} TRIGGER past_runs_update")
        with app.db.write(who.store_id) as tx:
            runs.wake_all(tx)

    def bare() -> None:
        with patch("tminus.graphs.resume.resuming", lambda *_: nullcontext()):
            run_due(app, who.store_id)

    with app.db.read(who.store_id) as tx:
        before = tx.value("SELECT max(id) FROM turns")
    traced, plain = side_by_side({"traced": lambda: run_due(app, who.store_id), "bare": bare}, wake, CHAINS).values()
    with app.db.read(who.store_id) as tx:
        count, size = tx.rows("SELECT count(*), avg(pg_column_size(turns)) FROM turns WHERE id > %s", [before])[0]
    print(f"{count:,} turns were kept, of {size:,.0f} bytes each")
    for what, share in (("by the clock", plain.seconds / traced.seconds), ("by CPU", plain.cpu / traced.cpu)):
        verdict(f"Rate with tracing, as a share of the bare rate, {what}", share, share >= 0.5, "0.5 at least")
