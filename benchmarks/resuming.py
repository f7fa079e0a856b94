"""Waking a chain that then waits again, beside the same graph on a default `PostgresSaver`, which traces nothing."""

from datetime import date, timedelta

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command

from benchmarks.gift_shop import new_store, scratch_app
from benchmarks.timing import at_each_size, side_by_side, verdict
from tminus.actions.events import add_event
from tminus.db import runs
from tminus.graphs.resume import compiled
from tminus.scheduler.due_work import run_due
from tminus.tools.waits import Turn

CHAINS = 200


def measure(size: int) -> dict[str, float]:
    with scratch_app() as app, PostgresSaver.from_conn_string(app.db.address()) as saver:
        who = new_store(app)
        days = [str(date(2012, 1, 1) + timedelta(offset)) for offset in range(CHAINS)]
        events = [add_event(app, who, f"Sale {n}", day, day, "20", None).id for day in days for n in range(size)]
        graph, waits = compiled("chain").copy({"checkpointer": saver}), dict[str, str]()

        def peer() -> None:
            with app.db.read(who.store_id) as tx:
                for event in events:
                    given = Command(resume={waits[event]: {"decision": None}}) if event in waits else {"plan": {}}
                    turn = Turn(tx, runs.Run(event, "chain", event))
                    result = graph.invoke(given, {"configurable": {"thread_id": event}}, context=turn)
                    waits[event] = result["__interrupt__"][0].id

        def wake() -> None:
            with app.db.write(who.store_id) as tx:
                runs.wake_all(tx)

        peer()
        contenders = {"T-Minus": lambda: run_due(app, who.store_id), "default PostgresSaver": peer}
        ours, theirs = side_by_side(contenders, wake, per=len(events)).values()
    verdict("CPU, as a share of the peer's", ours.cpu / theirs.cpu, ours.cpu <= theirs.cpu, "1 at most")
    return {"Waking every chain": ours.seconds * size}


if __name__ == "__main__":
    at_each_size(measure)
