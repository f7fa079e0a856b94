"""Reading runs: their turns, their labels and what they cost."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from tminus.db import turns
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.refusal import NotFound
from tminus.domain.traces import Label, RunKind, Span, Spend


@dataclass(frozen=True)
class RunSummary:
    id: str
    kind: RunKind
    title: str
    event_id: str | None
    first_at: datetime
    last_at: datetime
    position: int
    """To pass as `before`, for the runs that follow this one in a list."""
    turns: int
    failures: int
    spend: Spend
    label: Label | None
    label_note: str | None
    labelled_by: str | None


@dataclass(frozen=True)
class Turn:
    id: int
    uuid: UUID
    run_id: str
    kind: RunKind
    event_id: str | None
    at: datetime
    """On the store's clock."""
    began: datetime
    ended: datetime
    error: str | None
    spans: list[Span]
    replay: dict[str, Any] | None

    @property
    def spend(self) -> Spend:
        return Spend.of(self.spans)

    @property
    def is_idle(self) -> bool:
        """It was woken, found nothing to do, and waits again."""
        return not self.error and self.spans[0].name == "resume" and all(s.kind in ("turn", "step") for s in self.spans)


@dataclass(frozen=True)
class Offer:
    """An edit or a rejection, which would make a case."""

    proposal_id: str
    run_id: str
    at: datetime
    title: str
    verdict: str
    by: str
    reason: str
    edits: dict[str, str]

    @property
    def said(self) -> str:
        return self.reason or words.some([f"{name} → {value}" for name, value in self.edits.items()])


@dataclass(frozen=True)
class MonthsCost:
    month: date
    spend: Spend
    by_kind: dict[RunKind, Spend]


_SPEND = "sum(model_calls), sum(unpriced_calls), sum(tokens)::bigint, sum(cost)"
TURN = "id, uuid, run_id, kind, event_id, at, began, ended, error, spans, replay"
_TURNS = f"SELECT {TURN} FROM turns"


def _summaries(tx: Tx, picked: str, params: dict[str, Any], position: str = "max(id)") -> list[RunSummary]:
    """`picked` gives each run's `run_id` and `rank`."""
    rows = tx.rows(
        f"""SELECT p.run_id, first.kind, coalesce(e.name, nullif(first.title, ''), 'No longer kept'), e.id, whole.*,
                   label, note, by
            FROM ({picked}) p
            CROSS JOIN LATERAL (SELECT kind, title FROM turns WHERE run_id = p.run_id ORDER BY id LIMIT 1) first
            CROSS JOIN LATERAL (SELECT min(at), max(at), {position}, count(*), count(error), {_SPEND}
                                FROM turns WHERE run_id = p.run_id) whole
            LEFT JOIN events e ON e.id = p.run_id LEFT JOIN run_labels l ON l.run_id = p.run_id ORDER BY rank DESC""",
        params,
    )
    return [RunSummary(*row[:9], Spend(*row[9:13]), *row[13:]) for row in rows]  # type: ignore[call-arg]


def latest(
    tx: Tx, most: int, before: int | None = None, kind: str | None = None, failed: bool = False
) -> list[RunSummary]:
    """By their last turn or, with `failed`, their last failure."""
    which = ("error IS NOT NULL" if failed else "spans IS NOT NULL") + (" AND kind = %(kind)s" if kind else "")
    picked = f"""SELECT run_id, id AS rank FROM turns t WHERE id < %(before)s AND {which}
                 AND id = (SELECT max(id) FROM turns WHERE run_id = t.run_id AND {which})
                 ORDER BY id DESC LIMIT %(most)s"""
    return _summaries(tx, picked, {"before": before or 2**62, "most": most, "kind": kind}, "p.rank")


def dearest(tx: Tx, most: int) -> list[RunSummary]:
    picked = """SELECT run_id, ARRAY[sum(cost), sum(tokens)] AS rank FROM turns WHERE model_calls > 0
                GROUP BY 1 ORDER BY 2 DESC LIMIT %(most)s"""
    return _summaries(tx, picked, {"most": most})


def get(tx: Tx, named: str) -> RunSummary:
    """`named` is the id of a run (so of an event or a conversation too), or of one of its proposals."""
    thread = tx.value("SELECT run_id FROM proposals WHERE id = %s", [named]) or named
    story = turns.story_of(tx, thread)
    for found in _summaries(tx, "SELECT %(id)s::text AS run_id, 0 AS rank", {"id": story.run_id if story else thread}):
        return found
    days = tx.store.settings.trace_days
    raise NotFound(f'No trace has the id "{named}". Traces are kept for {days} days, and `tminus activity` lists them.')


def read_turns(rows: list[tuple[Any, ...]]) -> list[Turn]:
    def read(span: dict[str, Any]) -> Span:
        return Span(**{"parent": None, **span, "cost": Decimal(span["cost"]) if "cost" in span else None})

    return [Turn(*row[:9], [read(span) for span in row[9]], row[10]) for row in rows]  # type: ignore[call-arg]


def turns_of(tx: Tx, run_id: str, most: int, before: int | None = None, also_about: bool = True) -> list[Turn]:
    """The last ones, oldest first. `also_about` adds what other runs, such as a conversation, did to that event."""
    about = "OR (event_id = %(id)s AND event_id <> run_id)" if also_about else ""
    sql = f"""{_TURNS} WHERE (run_id = %(id)s {about}) AND spans IS NOT NULL AND id < %(before)s
              ORDER BY id DESC LIMIT %(most)s"""
    found = read_turns(tx.rows(sql, {"id": run_id, "before": before or 2**62, "most": most}))
    return sorted(found, key=lambda turn: turn.began)


def by_month(tx: Tx) -> list[MonthsCost]:
    rows = tx.rows(
        f"""SELECT date_trunc('month', at AT TIME ZONE %s)::date, kind, {_SPEND}
            FROM turns WHERE model_calls > 0 GROUP BY 1, 2 ORDER BY 1 DESC, 2""",
        [tx.store.timezone],
    )
    months: dict[date, dict[RunKind, Spend]] = {}
    for month, kind, *spend in rows:
        months.setdefault(month, {})[kind] = Spend(*spend)
    return [MonthsCost(month, sum(kinds.values(), Spend()), kinds) for month, kinds in months.items()]


def offered(tx: Tx, most: int) -> list[Offer]:
    sql = f"""{_TURNS} WHERE verdict IN ('edit', 'reject') AND error IS NULL AND replay IS NOT NULL
              ORDER BY id DESC LIMIT %s"""
    return [
        Offer(
            *(said["proposal"], turn.run_id, turn.at, said["saw"]["title"], said["verdict"], said["by"]),
            *(said.get("reason", ""), said.get("edits", {})),
        )
        for turn in read_turns(tx.rows(sql, [most]))
        for said in [next(span.inputs for span in turn.spans if span.kind == "decision")]
    ]


def set_label(tx: Tx, run_id: str, label: Label | None, note: str, by: str) -> None:
    if label is None:
        tx.run("DELETE FROM run_labels WHERE run_id = %s", [run_id])
        return
    tx.run(
        """INSERT INTO run_labels (run_id, label, note, by, at) VALUES (%s, %s, %s, %s, %s)
           ON CONFLICT (store_id, run_id) DO UPDATE
           SET (label, note, by, at) = (excluded.label, excluded.note, excluded.by, excluded.at)""",
        [run_id, label, note, by, tx.now],
    )
