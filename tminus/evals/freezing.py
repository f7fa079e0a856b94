"""Freezing a run as a case, from its turns and the store's rows as each of them found it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tminus.app import App
from tminus.db import past, stories
from tminus.db.database import Tx
from tminus.db.past import Changes, Row, Rows, Table
from tminus.db.stories import RunSummary, Turn
from tminus.domain.refusal import Refusal
from tminus.domain.traces import alias, shoppers_run
from tminus.evals import grading, outcomes, patches, recordings
from tminus.evals.actions import action_for
from tminus.evals.anonymity import Anonymiser, AsItIs
from tminus.evals.cases import Case, Origin, Parked, Setup, Sheet, Shop, Step

MOST_TURNS = 500
_ONLY_FOR = {"audit": ("assistant", "mcp"), "carts": ("storefront",)}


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
            line = _line_of(tx, named)
            case, changes = _freeze(tx, run, _turns(tx, run, line, after), shared)
    if corrected:
        return _corrected(case, line, changes)
    if run.label == "wrong":
        case.steps = [_as_wrong(step, done) for step, done in changes.done]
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


def _turns(tx: Tx, run: RunSummary, line: Sequence[str], after: int) -> list[Turn]:
    kept = [
        turn for turn in stories.turns_of(tx, run.id, MOST_TURNS, also_about=False) if turn.replay and turn.id > after
    ]
    found = [turn for turn in kept if action_for(run.kind, turn.spans[0].name)]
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


def _freeze(tx: Tx, run: RunSummary, turns: list[Turn], shared: Shared | None) -> tuple[Case, _Happened]:
    hide, tables = AsItIs() if shared else Anonymiser(tx, turns, run.title), past.tables(tx.conn)
    moments = [turns[0].began]
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        moments += [min(turn.ended, following.began), following.began] if following else [turn.ended]
    wanted = [table for table in tables.values() if shared or run.kind in _ONLY_FOR.get(table.name, [run.kind])]
    history = past.wind_back(tx, wanted, moments)
    keeps = _needed(run, turns, history) if not shared else {}

    def tidy(table: str, row: Row | None) -> Row | None:
        return row and hide.row(table, patches.slim(table, row))

    def is_kept(table: str, row: Row | None) -> bool:
        return row is not None and (table not in keeps or row[keeps[table][0]] in keeps[table][1])

    rows = history.rows
    for name, found in rows.items():
        # In place, since there may be a million.
        for at, row in enumerate(found):
            found[at] = (tidy(name, row) if is_kept(name, row) else None) or {}
        found[:] = filter(None, found)
    changes: list[Changes] = [
        {
            name: [(tidy(name, old), tidy(name, new)) for old, new in found if is_kept(name, old or new)]
            for name, found in each.items()
        }
        for each in history.changes
    ]
    setups = [hide.setup(Setup(**(turn.replay or {})["setup"])) for turn in turns]
    shop = shared.shop if shared else shop_of(tx, setups[0], rows)
    before = patches.between(tables, _rows_of(tables, shop), rows) if shared else {}
    skus = dict(tx.rows("SELECT id, sku FROM products"))
    happened, earlier = _Happened([], changes[::2]), stories.turns_of(tx, run.id, MOST_TURNS, also_about=False)
    for at, turn in enumerate(map(hide.turn, turns)):
        done = outcomes.outcome(turn.spans, changes[2 * at], skus)
        step = _step(turn, done, _parked(turn, earlier, turns[:at]))
        step.at = turn.at.astimezone(tx.store.zone)
        step.setup = None if setups[at] == [shop.setup, *setups][at] else setups[at]
        step.meanwhile = patches.patches(tables, changes[2 * at - 1] if at else before)
        step.numbers = patches.numbers(tables, changes[2 * at]) if at < len(turns) - 1 else {}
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


def shop_of(tx: Tx, setup: Setup, rows: Rows) -> Shop:
    store, tables = tx.store, {name: Sheet.of(found) for name, found in rows.items() if found}
    return Shop(
        name=store.name,
        currency=store.currency_code,
        timezone=store.timezone,
        rehearsal=store.rehearsal,
        setup=setup,
        tables=tables,
    )


def _rows_of(tables: Mapping[str, Table], shop: Shop) -> Rows:
    return {
        name: [dict.fromkeys(tables[name].columns) | row for row in sheet.read()] for name, sheet in shop.tables.items()
    }


def _needed(run: RunSummary, turns: Sequence[Turn], history: past.Past) -> dict[str, tuple[str, set[object]]]:
    """A shopper's run needs only its cart and the orders that it names. By table: a column, and the values to keep."""
    if run.kind not in ("order_status", "storefront"):
        return {}
    typed = json.dumps([turn.spans[0].inputs for turn in turns]).upper().translate(str.maketrans("", "", "#- "))
    orders = [order for order in history.rows.get("customer_orders", ()) if order["number_key"] in typed]
    sold_as, buyers = ({order[name] for order in orders} - {None} for name in ("sold_as", "customer"))
    every_cart = [
        *history.rows.get("carts", ()),
        *(new for each in history.changes for _, new in each.get("carts", ())),
    ]
    carts = {
        cart["id"]
        for cart in every_cart
        if cart and (alias(cart["id"]).upper() in typed or shoppers_run(cart["id"]) == run.id)
    }
    return {
        "customers": ("external_id", buyers),
        "customer_orders": ("sold_as", sold_as),
        "order_lines": ("order_id", sold_as),
        "carts": ("id", carts),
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
