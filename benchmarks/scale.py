"""1,000 live stores with 100 waiting chains each: the idle tick, and a tenth of their timers at once.

One store's chains are made by the product, and copied to the others in SQL.
"""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from benchmarks.gift_shop import copy_of, made_once
from benchmarks.timing import ROUNDS, at_each_size, cpu_of, peak_mb, rounds_in_time, side_by_side, verdict
from tminus.actions.events import add_event
from tminus.actions.stores import change_settings, create_store
from tminus.app import App, open_app
from tminus.config import Config
from tminus.db.credentials import Visitor
from tminus.scheduler.worker import scan, working

STORES, CHAINS, DUE = 1000, 100, 10
"""The chains, and those of them that fall due, are for each store."""
NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
_ANYWHERE = "timezone('UTC', due_at) BETWEEN '-infinity' AND timezone('UTC', %(now)s::timestamptz)"
_COPIED = {
    "events": "store_id",
    "runs": "store_id",
    **dict.fromkeys(("checkpoints", "checkpoint_blobs", "checkpoint_writes"), "thread_id"),
}
_COUNT_FIRINGS = """
    CREATE UNLOGGED TABLE firings (store_id integer, id text); GRANT INSERT ON firings TO tminus_store;
    CREATE FUNCTION count_firing() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO firings VALUES (NEW.store_id, NEW.id); RETURN NULL; END';
    CREATE TRIGGER counted AFTER UPDATE OF interrupt_id ON runs FOR EACH ROW EXECUTE FUNCTION count_firing()"""


def value(app: App, sql: str) -> float:
    with app.db.connection() as conn:
        cursor = conn.execute(sql, {"now": NOW} if "%(" in sql else None)
        return cursor.fetchall()[0][0] if cursor.description else cursor.rowcount


def _waiting(home: Path, stores: int) -> None:
    with open_app(Config(home=home, database_url=None), lambda: NOW) as app:
        who = Visitor(create_store(app, "1", "GBP", "Europe/London", None), "benchmark")
        change_settings(app, who, {"restock_weeks": "0"})
        for day in (str(date(2027, 6, 1) + timedelta(offset)) for offset in range(CHAINS)):
            add_event(app, who, "Sale", day, day, "20", None)
        with app.db.connection() as conn:
            conn.execute(
                """INSERT INTO stores (name, name_key, currency, timezone, settings)
                   SELECT n, n, currency, timezone, settings FROM stores, generate_series(2, %s) n""",
                [stores],
            )
            # Checking each copy's foreign keys would take longer than making it.
            conn.execute("SET session_replication_role = replica")
            for table, key in _COPIED.items():
                own = "s.id" if key == "store_id" else "s.id || substr(thread_id, 2)"
                names = [column.name for column in conn.execute(f"SELECT * FROM {table} LIMIT 0").description]
                conn.execute(
                    f"""INSERT INTO {table} SELECT {", ".join(own if name == key else f"t.{name}" for name in names)}
                        FROM stores s, {table} t
                        WHERE s.id > 1 {"AND t.graph = 'chain'" if table == "runs" else ""}"""
                )
            conn.execute("VACUUM ANALYZE")


def with_stores(stores: int) -> AbstractContextManager[App]:
    return copy_of(made_once(_waiting, stores), clock=lambda: NOW)


def _work(home: Path, ready: "multiprocessing.Queue[None]", enough: "multiprocessing.synchronize.Event") -> None:
    with open_app(Config(home=home, database_url=None), lambda: NOW) as app, working(app):
        ready.put(None)
        enough.wait()


@contextmanager
def with_workers(app: App, workers: int) -> Iterator[None]:
    spawn = multiprocessing.get_context("spawn")
    ready, enough = spawn.Queue(), spawn.Event()
    processes = [spawn.Process(target=_work, args=[app.config.home, ready, enough]) for _ in range(workers)]
    for process in processes:
        process.start()
    for _ in processes:
        ready.get()
    try:
        before = sum(cpu_of(each.pid) for each in processes)
        yield
        cpu, peak = sum(cpu_of(each.pid) for each in processes) - before, max(peak_mb(each.pid) for each in processes)
        print(f"{workers} at work: {cpu:.1f} s of CPU, without Postgres, and at most {peak:.0f} MB each")
    finally:
        enough.set()
        for process in processes:
            process.join()


def wake(app: App, which: str) -> float:
    """Each such chain loads its checkpoint, looks at its event, and waits again."""
    free = f"SELECT store_id, id FROM runs WHERE graph = 'chain' AND {which} FOR UPDATE SKIP LOCKED"
    return value(app, f"UPDATE runs SET due_at = %(now)s WHERE (store_id, id) IN ({free})")


def is_due(app: App, which: str) -> bool:
    return bool(value(app, f"SELECT EXISTS (SELECT FROM runs WHERE due_at <= %(now)s AND {which})"))


def wait_of_another_store(app: App, stores: int, busy: int) -> float:
    """While that many stores have a job that never ends."""
    waits = []
    with with_workers(app, 1):
        for store in range(stores - ROUNDS, stores + 1):
            wake(app, f"store_id = {store} AND id = (SELECT min(id) FROM events WHERE store_id = 1)")
            began = time.perf_counter()
            while is_due(app, f"store_id = {store}"):
                wake(app, f"store_id <= {busy} AND due_at > %(now)s")
                time.sleep(0.05)
            waits.append(time.perf_counter() - began)
    return statistics.median(waits[1:])


def fire_timers(app: App, workers: int, which: str, stores: int) -> float:
    with with_workers(app, workers):
        value(app, "TRUNCATE firings")
        due, began = wake(app, which), time.perf_counter()
        while is_due(app, _ANYWHERE):
            time.sleep(0.2)
        seconds = time.perf_counter() - began
    fired = [value(app, f"SELECT count({each}) FROM firings") for each in ("*", "DISTINCT (store_id, id)")]
    assert fired == [due, due] == [DUE * stores] * 2, f"{due} were due, and {fired[1]} fired {fired[0]} times"
    assert not value(app, "SELECT count(*) FROM runs WHERE failures > 0")
    return seconds


def measure(size: float) -> dict[str, float]:
    stores = round(STORES * size)
    with with_stores(1) as small, with_stores(stores) as large:
        runs = value(large, "SELECT count(*) FROM runs WHERE interrupt_id IS NOT NULL")
        stored = value(large, "SELECT pg_database_size(current_database())")
        print(f"{runs:,} runs wait, in a database of {stored / 2**20:,.0f} MB")
        ticks = {
            f"An idle tick, {count:,} runs": lambda app=app: [scan(app) for _ in range(100)]
            for count, app in ((CHAINS, small), (stores * CHAINS, large))
        }
        few, many = side_by_side(ticks, per=100).values()
        verdict(
            "An idle tick, as a multiple", many.seconds / few.seconds, many.seconds <= 1.2 * few.seconds, "the same"
        )

        value(large, _COUNT_FIRINGS)
        times: dict[int, list[float]] = {1: [], 2: []}
        for turn in rounds_in_time():
            for workers, seconds in times.items():
                skip = 10 * (2 * turn + workers - 1) % CHAINS
                tenth = f"id IN (SELECT id FROM events WHERE store_id = 1 ORDER BY id OFFSET {skip} LIMIT 10)"
                seconds.append(fire_timers(large, workers, tenth, stores))
                print(f"{DUE * stores:,} timers, each fired once, by {workers}: {seconds[-1]:.1f} s", flush=True)
        one, two = (statistics.median(each) for each in times.values())
        verdict(f"Two workers ({two:.1f} s) against one ({one:.1f} s), speed", one / two, two < one, "above 1")
        for busy in (0, 1, 10):
            seconds = wait_of_another_store(large, stores, busy)
            print(f"A store's step waits {seconds:.1f} s, beside {busy} busy stores")
    return {"Firing the timers": one}


if __name__ == "__main__":
    at_each_size(measure)
