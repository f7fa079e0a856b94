"""The checkpoints of one chain, from start to finish, beside the same graph on a default `PostgresSaver`."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.pregel import Pregel

from benchmarks.gift_shop import new_store, scratch_app
from benchmarks.timing import verdict
from tminus.actions.clock import advance_clock
from tminus.actions.decisions import decide
from tminus.actions.events import add_event
from tminus.app import App
from tminus.db import proposals, runs
from tminus.db.database import Tx

_DAYS = [date(2011, 10, 15) - timedelta(offset) for offset in range(60)]
FILES = {
    "products.csv": "sku,title,price,cost,on_hand,supplier\nMUG,Mug,20,5,100,Potter\nRUG,Rug,90,20,9000,Potter\n",
    "sales.csv": "date,sku,quantity\n" + "".join(f"{day},{sku},9\n" for day in _DAYS for sku in ("MUG", "RUG")),
    "customers.csv": "email,accepts_marketing\nann@example.com,yes\n",
}
_BYTES = " + ".join(
    f"(SELECT coalesce(sum(pg_column_size(t)), 0) FROM {table} t WHERE thread_id = %(thread)s)"
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
)


def follow_a_chain(app: App) -> list[int]:
    """Its bytes at each decision, and at the end."""
    for name, content in FILES.items():
        Path(app.config.folder, name).write_text(content)
    who = new_store(app, files=[app.config.folder / name for name in FILES])
    event, sizes = add_event(app, who, "Sale", "2011-11-05", "2011-11-08", "20", None), []
    while True:
        stopped_for = advance_clock(app, who, "2011-11-13").stopped_for
        with app.db.read(who.store_id) as tx:
            sizes.append(tx.value(f"SELECT {_BYTES}", {"thread": f"{who.store_id}:{event.id}"}))
            waiting = proposals.inbox(tx)
        for proposal in waiting:
            decide(app, who, proposal.id, "approve")
        if not (stopped_for or waiting):
            return sizes


def by_default(graph: Pregel[Any], *given: Any, invoke: Any = Pregel.invoke, **options: Any) -> Any:
    """A checkpoint after every step. The default writes the same rows, but from another thread."""
    return invoke(graph, *given, **options | {"durability": "sync"})


def park_and_keep_all(tx: Tx, run_id: str, *wait: object) -> None:
    tx.run("UPDATE runs SET interrupt_id = %s, step = %s, due_at = %s WHERE id = %s", [*wait, run_id])


with scratch_app() as app:
    ours = follow_a_chain(app)
    with (
        patch.object(Pregel, "invoke", by_default),
        patch.object(PostgresSaver, "delete_thread"),
        patch.object(runs, "park", park_and_keep_all),
    ):
        theirs = follow_a_chain(app)
    for name, sizes in {"T-Minus": ours, "default PostgresSaver": theirs}.items():
        print(f"{name:<24} {max(sizes[:-1]):>8,} bytes at its last decision, {sizes[-1]:>8,} when finished")
    verdict("A finished chain's bytes, as a share", ours[-1] / theirs[-1], ours[-1] * 10 <= theirs[-1], "0.1 at most")
