"""Finding the stores that have work due, across all stores, and keeping the job queue short."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tminus.db.database import Database
from tminus.db.due import Work


def _due_in(table: Work, lane: str) -> str:
    # Live stores share a clock, so one index has all their due rows. With two bounds, the planner always takes it.
    return f"""SELECT '{lane}' AS lane, store_id, due_at FROM {table}
               WHERE timezone('UTC', due_at) BETWEEN '-infinity' AND timezone('UTC', %(now)s::timestamptz)
                 AND due_at IS NOT NULL AND store_id NOT IN (SELECT id FROM rehearsals)
               UNION ALL
               SELECT '{lane}', id, %(now)s FROM rehearsals r
               WHERE (SELECT min(due_at) FROM {table} WHERE store_id = r.id) <= rehearsal_now"""


def wanted_sql(lanes: Mapping[str, Sequence[Work]]) -> str:
    due = " UNION ALL ".join(_due_in(table, lane) for lane, tables in lanes.items() for table in tables)
    jobs = """SELECT queue_name, (args->>'store_id')::integer FROM procrastinate_jobs
              WHERE args ? 'store_id' AND status"""
    return f"""WITH rehearsals AS (SELECT id, rehearsal_now FROM stores WHERE rehearsal_now IS NOT NULL)
               SELECT lane, (lane, store_id) IN ({jobs} = 'doing'), store_id FROM ({due}) due
               GROUP BY lane, store_id HAVING (lane, store_id) NOT IN ({jobs} = 'todo') ORDER BY min(due_at)"""


def wanted(db: Database, lanes: Mapping[str, Sequence[Work]]) -> dict[tuple[str, bool], list[int]]:
    """By lane, and by whether a job of theirs is under way. A store that is queued already is left out."""
    found = defaultdict(list)
    with db.connection() as conn:
        for lane, under_way, store_id in conn.execute(wanted_sql(lanes), {"now": db.clock()}):
            found[lane, under_way].append(store_id)
    return found


def forget_abandoned(db: Database, lanes: Sequence[str]) -> None:
    """The jobs of workers that were killed, and those in the queues of an earlier release."""
    with db.connection() as conn:
        conn.execute(
            """DELETE FROM procrastinate_jobs j
               WHERE CASE status WHEN 'todo' THEN args ? 'store_id' AND queue_name <> ALL(%s)
                     ELSE NOT EXISTS (
                         SELECT FROM procrastinate_workers WHERE id = j.worker_id AND last_heartbeat
                         > (SELECT max(last_heartbeat) FROM procrastinate_workers) - interval '1 minute') END""",
            [lanes],
        )
