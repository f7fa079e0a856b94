"""Replaying one case against today's code, and grading it."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import psycopg

from tminus.db import past, stories
from tminus.domain.refusal import Refusal
from tminus.domain.traces import Span, Spend
from tminus.evals import grading, outcomes, recordings
from tminus.evals.actions import action_for
from tminus.evals.cases import Case, Damaged, Shop, Step
from tminus.evals.recordings import RecordedModel
from tminus.evals.results import Status
from tminus.evals.scratch import STORE, Scratch
from tminus.spans import ID_SOURCE, OUTSIDE_ANSWERS, describe


@dataclass
class Replayed:
    status: Status = "passed"
    why: list[str] = field(default_factory=list)
    ms: float = 0
    """In the steps themselves, without setting the store up."""
    spend: Spend = field(default_factory=Spend)
    turns: list[list[Span]] = field(default_factory=list)


def replay(scratch: Scratch, recorded: RecordedModel | None, case: Case, shop: Shop) -> Replayed:
    """Without `recorded`, the model that the environment names is asked. It stops at the first step that fails."""
    result, setup = Replayed(), shop.setup
    for number, step in enumerate(case.steps, 1):
        setup = step.setup or setup
        model = next((reply.model for reply in step.model), "recorded") if recorded else os.environ["TMINUS_MODEL"]
        try:
            if number == 1:
                scratch.load(shop)
            scratch.set_up(setup, step.at, datetime.fromisoformat(step.given.get("wall") or str(step.at)), model)
            scratch.change(step.meanwhile, step.numbers)
        except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError, ValueError, TypeError) as error:
            raise Damaged(f"Its rows do not fit today's tables: {str(error).splitlines()[0]}") from None
        if recorded:
            recorded.replies = list(step.model)
        spans, done, unapproved = _take(scratch, case, step, result)
        # A step that fails before its turn has begun asks no model, and that is not the recording's fault.
        stale = recordings.staleness(step.model, recordings.replies_in(spans)) if recorded and spans[0].ms else None
        faults = [f"wrote without an approval: {each}" for each in unapproved]
        if faults or not stale:
            faults += grading.faults(step, done, live=not recorded)
        if faults or stale:
            result.status = "failed" if faults else "stale"
            result.why = [f"step {number} ({step.do}): {each}" for each in faults or [str(stale)]]
            return result
        if step.wrong and not grading.repeats_the_wrong(step, done):
            return result
    if any(step.wrong for step in case.steps):
        result.status, result.why = "failed", [f"it does again what was labelled wrong. {case.note}".strip()]
    return result


def _take(scratch: Scratch, case: Case, step: Step, result: Replayed) -> tuple[list[Span], list[str], list[str]]:
    app, action = scratch.app, action_for(case.kind, step.do)
    if action is None:
        raise Damaged(f'No step can do "{step.do}".')
    with app.db.read(STORE) as tx:
        before = tx.value("SELECT clock_timestamp()")
    began, error = time.perf_counter(), None
    try:
        with _as_it_was(step):
            action(app, case, step)
    except Exception as failure:
        error = describe(failure)
    result.ms += (time.perf_counter() - began) * 1000
    with app.db.read(STORE) as tx:
        found = stories.read_turns(tx.rows(f"SELECT {stories.TURN} FROM turns WHERE began > %s ORDER BY id", [before]))
        touched = [scratch.tables[name] for name in past.changed_since(tx, before) & outcomes.READ]
        (changes,) = past.wind_back(tx, touched, [before, tx.value("SELECT clock_timestamp()")]).changes
        skus = dict(tx.rows("SELECT id, sku FROM products"))
        mailed = outcomes.mailed(tx, changes)
    spans = found[-1].spans if found else [Span(0, None, "turn", step.do, 0, inputs=step.given)]
    spans[0].error = spans[0].error or error
    result.spend += Spend.of(spans)
    result.turns.append(spans)
    done = outcomes.outcome(spans, changes, skus) + mailed
    return spans, done, outcomes.unapproved(step.do, step.given, changes, skus)


@contextmanager
def _as_it_was(step: Step) -> Iterator[None]:
    ids = list(step.ids)

    def next_id(prefix: str) -> str | None:
        index = next((at for at, each in enumerate(ids) if (each[:-8] if len(each) < 32 else "key") == prefix), None)
        return None if index is None else ids.pop(index)

    def outside_answer(tool: str, arguments: object) -> Mapping[str, Any]:
        for reply in step.outside:
            if (reply.tool, reply.arguments) == (tool, arguments):
                if reply.outcome:
                    return reply.outcome
                raise Refusal(reply.refusal or "")
        raise Refusal(f"{tool} is not called in a replay, and no answer to these arguments was recorded.")

    giving, answering = ID_SOURCE.set(next_id), OUTSIDE_ANSWERS.set(outside_answer)
    try:
        yield
    finally:
        ID_SOURCE.reset(giving)
        OUTSIDE_ANSWERS.reset(answering)
