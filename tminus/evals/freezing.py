"""Freezing a run as a case, from its turns and the store's rows as each of them found it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tminus.app import App
from tminus.db import past, stories
from tminus.db.database import Tx
from tminus.db.past import Changes, Rows, Table
from tminus.db.stories import RunSummary, Turn
from tminus.domain.refusal import Refusal
from tminus.evals import grading, outcomes, patches, recordings
from tminus.evals.actions import action_for
from tminus.evals.anonymity import Anonymiser, AsItIs
from tminus.evals.cases import Case, Origin, Parked, Setup, Sheet, Shop, Step
from tminus.evals.winding import wind

MOST_TURNS = 500


@dataclass(frozen=True)
class Shared:
    """A generated shop that is in a file of its own."""

    name: str
    shop: Shop


def freeze(
    app: App, store_id: int, named: str, corrected: bool = False, shared: Shared | None = None, after: int = 0
) -> Case:
    """`named` is a run, or a proposal for just the turns from its draft to its fate. `after` is a turn's id.

    With `corrected`, the case expects the first draft to be what the merchant made of that proposal.
    """
    with app.db.connection() as conn, conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        with app.db.begin(conn, store_id, read_only=True) as tx:
            run = stories.get(tx, named)
            line, every = _line_of(tx, named), stories.turns_of(tx, run.id, MOST_TURNS, also_about=False)
            case, happened = _freeze(tx, run, _to_replay(tx, run, every, line, after), every, shared)
    if corrected:
        return _corrected(case, line, happened)
    if run.label == "wrong":
        case.steps = [_as_wrong(step, done) for step, done in happened.done]
    return case


@dataclass(frozen=True)
class _Happened:
    done: list[tuple[Step, list[str]]]
    changes: list[Changes]


def _as_wrong(step: Step, done: list[str]) -> Step:
    """Anything else will do, except a failure."""
    return step.model_copy(
        update={"must": [], "must_not": [each for each in step.must_not if each == "refuse: *"], "wrong": done}
    )


def _line_of(tx: Tx, proposal_id: str) -> list[str]:
    """The proposal, and the drafts that followed it."""
    return tx.column(
        """WITH RECURSIVE line AS (SELECT id FROM proposals WHERE id = %s
                                   UNION ALL SELECT p.id FROM proposals p JOIN line ON replaces = line.id)
           SELECT id FROM line""",
        [proposal_id],
    )


def _to_replay(tx: Tx, run: RunSummary, every: Sequence[Turn], line: Sequence[str], after: int) -> list[Turn]:
    found = [turn for turn in every if turn.replay and turn.id > after and action_for(run.kind, turn.spans[0].name)]
    about = [
        at
        for at, turn in enumerate(found)
        for span in turn.spans
        if span.kind in ("proposal", "decision") and (span.outputs or span.inputs or {}).get("proposal") in line
    ]
    if line:
        # A conversation remembers all that was said before.
        found = found[0 if run.kind == "assistant" else about[0] : about[-1] + 1] if about else []
    if not found:
        days = tx.store.settings.trace_days
        raise Refusal(f"Nothing of it can be replayed: it has not run yet, or did so over {days} days ago.")
    return [turn for turn in found if not turn.is_idle] or found[-1:]


def _freeze(
    tx: Tx, run: RunSummary, turns: Sequence[Turn], every: Sequence[Turn], shared: Shared | None
) -> tuple[Case, _Happened]:
    hide, tables = AsItIs() if shared else Anonymiser(tx, turns, run.title), past.tables(tx.conn)
    wound = wind(tx, tables, run, turns, hide, whole=bool(shared))
    setups = [hide.setup(Setup(**(turn.replay or {})["setup"])) for turn in turns]
    shop = shared.shop if shared else shop_of(tx, setups[0], wound.rows, wound.packed)
    before = patches.between(tables, _rows_of(tables, shop), wound.rows) if shared else {}
    skus = dict(tx.rows("SELECT id, sku FROM products"))
    happened = _Happened([], wound.during)
    for at, turn in enumerate(map(hide.turn, turns)):
        done = outcomes.outcome(turn.spans, wound.during[at], skus) + outcomes.mailed(tx, wound.during[at], hide.email)
        step = _step(turn, done, _parked(turn, every, turns[:at]))
        step.at = turn.at.astimezone(tx.store.zone)
        step.setup = None if setups[at] == [shop.setup, *setups][at] else setups[at]
        step.meanwhile = patches.patches(tables, wound.between[at - 1] if at else before)
        step.numbers = patches.numbers(tables, wound.during[at]) if at < len(turns) - 1 else {}
        happened.done.append((step, done))
    steps = [step for step, _ in happened.done]
    origin = Origin(
        shop="generated" if shared else "a store, anonymised",
        model=", ".join(sorted({reply.model for step in steps for reply in step.model})) or "none",
        labelled="by the merchant" if run.label else "not labelled",
    )
    case = Case(
        format=1,
        title=hide(run.title),
        kind=run.kind,
        run=run.id,
        label=run.label,
        note=hide(run.label_note or ""),
        origin=origin,
        steps=steps,
        shop=shared.name if shared else shop,
    )
    return case, happened


def shop_of(tx: Tx, setup: Setup, rows: Rows, packed: Mapping[str, Sheet]) -> Shop:
    store, tables = tx.store, {name: Sheet.of(found) for name, found in rows.items() if found}
    return Shop(
        name=store.name,
        currency=store.currency_code,
        timezone=store.timezone,
        rehearsal=store.rehearsal,
        setup=setup,
        tables={**tables, **packed},
    )


def _rows_of(tables: Mapping[str, Table], shop: Shop) -> Rows:
    return {
        name: [dict.fromkeys(tables[name].columns) | row for row in sheet.read()] for name, sheet in shop.tables.items()
    }


def _parked(turn: Turn, every: Sequence[Turn], replayed: Sequence[Turn]) -> Parked | None:
    """Where its run waited, unless the step before leaves it there."""
    thread, node = turn.spans[0].inputs.get("thread"), next((s for s in turn.spans if s.kind == "step"), None)
    # A run that is only beginning has no wait to be answered.
    if turn.spans[0].name != "resume" or node is None or node.name == "replan" or node.outputs == "waits":
        return None
    moved = [t.id for t in every if t.id < turn.id and not t.error and t.spans[0].inputs.get("thread") == thread]
    return (
        None
        if moved and moved[-1] in (each.id for each in replayed)
        else Parked(node=node.name, plan=node.inputs or {})
    )


def _step(turn: Turn, done: list[str], parked: Parked | None) -> Step:
    must, must_not = grading.expected(done)
    return Step(
        at=turn.at,
        do=turn.spans[0].name,
        given=turn.spans[0].inputs,
        must=must,
        must_not=must_not,
        model=recordings.replies_in(turn.spans),
        outside=recordings.outside_replies_in(turn.spans),
        parked=parked,
        # A message's id is seen by nobody.
        ids=[each for each in (turn.replay or {})["ids"] if not each.startswith("m")],
    )


def _corrected(case: Case, line: Sequence[str], happened: _Happened) -> Case:
    drafts = {
        new["id"]: (at, outcomes.of_proposal(new, changes))
        for at, changes in enumerate(happened.changes)
        for old, new in changes.get("proposals", ())
        if new and not old
    }
    verdicts = {
        step.given["decision"]["verdict"]
        for step in case.steps
        if line and step.given.get("decision", {}).get("proposal_id") == line[0]
    }
    if not (verdicts & {"edit", "reject"} and line[0] in drafts):
        raise Refusal("--corrected needs a proposal that T-Minus drafted, and a person edited or rejected.")
    (at, drafted), (_, wanted) = drafts[line[0]], drafts.get(line[-1], (0, [])) if len(line) > 1 else (0, [])
    must = [each for each in wanted if each not in drafted and each.startswith(("propose", "word"))]
    must_not = [each for each in drafted if each not in wanted] if wanted else []
    case.steps[at] = step = _as_wrong(*happened.done[at])
    if must or must_not:
        step.must, step.must_not, step.wrong = must, must_not + step.must_not, []
    origin = case.origin.model_copy(update={"labelled": "by the merchant"})
    return case.model_copy(update={"steps": case.steps[: at + 1], "label": "wrong", "origin": origin})
