"""Proposals and their lines, which never change once they are stored."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from tminus.db.database import Tx, paged
from tminus.db.ids import new_id
from tminus.domain.proposal import PLANNED_KINDS, Draft, Preview, Proposal, Status
from tminus.domain.refusal import NotFound
from tminus.domain.timetable import reminder_time
from tminus.domain.wishes import Wishes

Section = Literal["lines", "left_out"]
COUNT_OPEN = "SELECT count(*) FROM (SELECT FROM proposals WHERE status = 'open' LIMIT 100) capped"
_NEWS_AFTER = timedelta(seconds=30)
"""A proposal falls due twice: this long after its draft, to be announced, and then for its reminder.

The wait spares an announcement of one that is decided at once. A `due_at` of just this is how the first is known.
"""


@dataclass(frozen=True)
class Summary:
    id: str
    kind: str
    status: Status
    event: str | None
    event_id: str | None
    title: str
    summary: str
    decide_by: datetime
    worth: Decimal | None
    worth_label: str
    exceptions: int
    replaced_by: str | None
    event_revision: int | None


_FROM = """FROM proposals p
    LEFT JOIN events e ON (e.store_id, e.id) = (p.store_id, p.event_id)
    LEFT JOIN proposals later ON (later.store_id, later.replaces) = (p.store_id, p.id)"""
_SUMMARIES = f"""
    SELECT p.id, p.kind, p.status, e.name AS event, p.event_id, p.preview->>'title' AS title,
           p.preview->>'summary' AS summary, p.decide_by, (p.preview->>'worth')::numeric AS worth,
           p.preview->>'worth_label' AS worth_label, p.flagged_count AS exceptions, later.id AS replaced_by,
           p.event_revision {_FROM}"""


def add(
    tx: Tx,
    run_id: str,
    event_id: str | None,
    kind: str,
    draft: Draft[Any],
    preview: Preview,
    decide_by: datetime,
    replaces: str | None,
    undoes: str | None,
) -> str:
    proposal_id = new_id("p")
    # Whoever edits, undoes or moves a rehearsal's clock is looking at the result.
    is_news = not (tx.store.rehearsal or replaces or undoes)
    due_at = tx.now + _NEWS_AFTER if is_news else reminder_time(tx.now, decide_by)
    # The rarest exceptions first, so that hundreds of one kind cannot bury a single one of another.
    flags = Counter(line.flag for line in draft.change.lines)
    folded = {flag: at for at, flag in enumerate([*(group.flag for group in preview.groups), None], 1)}
    lines = sorted(draft.change.lines, key=lambda line: (folded.get(line.flag, 0), flags[line.flag]))
    tx.run(
        """INSERT INTO proposals (id, run_id, event_id, kind, terms, preview, evidence, line_count, flagged_count,
                                  left_out_count, created_at, decide_by, due_at, replaces, undoes, event_revision)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s,
                   (SELECT revision FROM events WHERE id = %s))""",
        [
            *(proposal_id, run_id, event_id, kind),
            draft.change.model_dump_json(exclude={"lines"}),
            preview.model_dump_json(),
            draft.evidence.model_dump_json(),
            *(len(lines), sum(line.flag not in folded for line in lines), len(draft.left_out)),
            *(tx.now, decide_by, due_at, replaces, undoes, event_id),
        ],
    )
    if everything := [*lines, *draft.left_out]:
        tx.run(
            """INSERT INTO proposal_lines (proposal_id, position, line)
               SELECT %s, position - 1, line FROM unnest(%b::text[]::jsonb[]) WITH ORDINALITY AS t (line, position)""",
            [proposal_id, [line.model_dump_json() for line in everything]],
        )
    return proposal_id


def get(tx: Tx, proposal_id: str) -> Proposal:
    proposal = tx.first(
        Proposal,
        f"SELECT p.*, e.name AS event, later.id AS replaced_by {_FROM} WHERE p.id = %s",
        [proposal_id],
    )
    if proposal is None:
        raise NotFound(f'No proposal has the id "{proposal_id}". `tminus inbox` lists those that wait.')
    return proposal


def lines(
    tx: Tx,
    proposal: Proposal,
    section: Section = "lines",
    skip: int = 0,
    most: int | None = None,
    search: str = "",
) -> list[dict[str, Any]]:
    start = 0 if section == "lines" else proposal.line_count
    stop = start + (proposal.line_count if section == "lines" else proposal.left_out_count)
    if not search:
        start, skip = start + skip, 0
    matches = "strpos(lower(concat(line->>'sku', ' ', line->>'title')), lower(%(search)s)) > 0" if search else "true"
    found = tx.value(
        f"""SELECT json_agg(line) FROM (
                SELECT line FROM proposal_lines
                WHERE proposal_id = %(id)s AND position >= %(start)s AND position < %(stop)s AND {matches}
                ORDER BY position {paged(skip, most)}) page""",
        {"id": proposal.id, "start": start, "stop": stop, "search": search},
    )
    return found or []


def close(tx: Tx, proposal_id: str, status: Status, by: str, reason: str = "", wishes: Wishes | None = None) -> None:
    tx.run(
        """UPDATE proposals
           SET status = %s, decided_by = %s, decided_at = %s, reason = nullif(%s, ''), wishes = %s, due_at = NULL
           WHERE id = %s""",
        [status, by, tx.now, reason, wishes and wishes.model_dump_json(), proposal_id],
    )


def undoing(tx: Tx, proposal_id: str) -> str | None:
    """The proposal that undoes this one, or is waiting to."""
    found = tx.value("SELECT id FROM proposals WHERE undoes = %s AND status IN ('open', 'approved')", [proposal_id])
    return str(found) if found else None


def products_in(tx: Tx, kind: str, statuses: Collection[Status], event_id: str | None = None) -> set[int]:
    """Those on a line of any such proposal."""
    return set(
        tx.column(
            """SELECT (line->'product_id')::bigint FROM proposals p
               JOIN proposal_lines l ON (l.store_id, l.proposal_id) = (p.store_id, p.id) AND position < line_count
               WHERE kind = %(kind)s AND status = ANY(%(statuses)s) AND (%(event)s::text IS NULL OR
                     (event_id, event_revision) = (SELECT id, revision FROM events WHERE id = %(event)s))""",
            {"kind": kind, "statuses": list(statuses), "event": event_id},
        )
    )


def approved_today(tx: Tx, kind: str) -> list[str]:
    """Those that have not been undone."""
    return tx.column(
        """SELECT id FROM proposals p WHERE kind = %s AND status = 'approved' AND decided_at >= %s
           AND NOT EXISTS (SELECT FROM proposals WHERE undoes = p.id AND status = 'approved')""",
        [kind, tx.store.at(tx.today)],
    )


def inbox(tx: Tx, skip: int = 0, most: int | None = None) -> list[Summary]:
    sql = f"{_SUMMARIES} WHERE p.status = 'open' ORDER BY p.decide_by, p.number {paged(skip, most)}"
    return tx.all(Summary, sql)


def missed(tx: Tx) -> list[Summary]:
    """Expired proposals that could still be of use, and that nobody has drafted again."""
    return tx.all(
        Summary,
        f"""{_SUMMARIES} WHERE p.status = 'expired' AND later.id IS NULL AND p.kind = ANY(%(kinds)s)
            AND CASE WHEN e.id IS NULL THEN p.created_at > %(now)s - interval '7 days'
                     ELSE e.status = 'planned' AND e.last_day >= %(today)s AND p.event_revision = e.revision END
            ORDER BY p.number DESC LIMIT 20""",
        {"now": tx.now, "today": tx.today, "kinds": list(PLANNED_KINDS)},
    )


def of_event(tx: Tx, event_id: str) -> list[Summary]:
    return tx.all(Summary, f"{_SUMMARIES} WHERE p.event_id = %s ORDER BY p.number", [event_id])


def statuses(tx: Tx, ids: Collection[str]) -> dict[str, Status]:
    return dict(tx.rows("SELECT id, status FROM proposals WHERE id = ANY(%s)", [list(ids)]))


def claim_news(tx: Tx) -> list[Summary]:
    """Once one is due, all that are new, so that they make one message."""
    is_new = "status = 'open' AND due_at = created_at + %(after)s"
    found = tx.rows(
        f"""SELECT id, created_at, decide_by FROM proposals WHERE {is_new} AND due_at <= %(now)s + %(after)s
            AND EXISTS (SELECT FROM proposals WHERE {is_new} AND due_at <= %(now)s) FOR NO KEY UPDATE SKIP LOCKED""",
        {"now": tx.now, "after": _NEWS_AFTER},
    )
    reminders = {proposal_id: reminder_time(*times) for proposal_id, *times in found}
    tx.run(
        """UPDATE proposals p SET due_at = greatest(at, due_at + interval '1 second')
           FROM unnest(%s::text[], %s::timestamptz[]) AS later (id, at) WHERE p.id = later.id""",
        [list(reminders), list(reminders.values())],
    )
    ids = [proposal_id for proposal_id, at in reminders.items() if at > tx.now]
    return tx.all(Summary, f"{_SUMMARIES} WHERE p.id = ANY(%s) ORDER BY p.number", [ids])


def claim_reminders(tx: Tx) -> list[Summary]:
    ids = tx.column(
        """UPDATE proposals SET due_at = NULL
           WHERE id IN (SELECT id FROM proposals WHERE due_at <= %s AND due_at <> created_at + %s
                        FOR NO KEY UPDATE SKIP LOCKED) RETURNING id""",
        [tx.now, _NEWS_AFTER],
    )
    return tx.all(Summary, f"{_SUMMARIES} WHERE p.id = ANY(%s) AND p.decide_by > %s ORDER BY p.number", [ids, tx.now])


def count_open(tx: Tx) -> int:
    """Up to 100, past which a page says only that there are many."""
    return int(tx.value(COUNT_OPEN))
