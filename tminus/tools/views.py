"""The read tools behind the pages, the API and the CLI: each gathers one thing to look at."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, get_args

from tminus.db import artifacts, audit, catalogue, due, events, mail, orders, proposals, restored, runs, sales
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.campaign import Code
from tminus.domain.proposal import PLANNED_KINDS, Chart, Figure, Group, Proposal, Status, Suggestion
from tminus.domain.timetable import Step, Timetable
from tminus.tools.approvers import still_to_approve
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.read import read_tool
from tminus.tools.write import WriteTool

STEP_TITLES: dict[Step, str] = {
    "stock": "Purchase orders",
    "pricing": "Prices",
    "campaign": "Campaign",
    "check": "Last check",
    "sale": "The sale",
    "review": "Review",
}


@dataclass(frozen=True)
class ProposalView:
    id: str
    kind: str
    status: Status
    event: str | None
    event_id: str | None
    title: str
    summary: str
    worth: Decimal | None
    worth_label: str
    waiting_costs: str
    cannot_be_undone: str
    warnings: list[str]
    evidence: list[str]
    decide_by: datetime
    proposed_by: str
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None
    replaces: str | None
    replaced_by: str | None
    still_to_approve: str
    """Who must, if that is not just anybody who may decide."""
    can_draft_again: bool
    can_edit: bool
    can_undo: bool
    undone_by: str | None
    figures: list[Figure]
    groups: list[Group]
    suggestions: list[Suggestion]
    charts: list[Chart]
    artifacts: list[artifacts.Artifact]
    terms: dict[str, Any]
    line_count: int
    exception_count: int
    left_out_count: int
    lines: list[dict[str, Any]]
    """Exceptions first. An order's have `sku, quantity, unit_cost`; the others `sku, before, after`."""
    left_out: list[dict[str, Any]]
    history: list[audit.Entry]


@read_tool
def get_proposal(tx: Tx, proposal_id: str, skip: int = 0, most: int | None = None, search: str = "") -> ProposalView:
    return view_of(tx, proposals.get(tx, proposal_id), skip, most, search, skip)


def view_of(tx: Tx, found: Proposal, skip: int, most: int | None, search: str, skip_left_out: int) -> ProposalView:
    tool, approved = WRITE_TOOLS[found.kind], found.status == "approved"
    preview, terms, undone_by = found.preview, tool.terms(found), proposals.undoing(tx, found.id) if approved else None
    warnings, history = preview.warnings + found.evidence.warnings, audit.of_proposal(tx, found.id)
    if made_at := restored.may_repeat(tx, found):
        since = f"This store was restored from a backup of {tx.store.show_time(made_at)}."
        warnings.insert(0, f"{since} If you approved the same after that, it has gone out, and this would repeat it.")
    return ProposalView(
        **found.model_dump(include=set(ProposalView.__annotations__) - {"evidence", "terms"}),
        **preview.model_dump(exclude={"warnings", "figures", "groups"}),
        groups=preview.groups,
        figures=preview.figures,
        suggestions=found.evidence.suggestions,
        charts=found.evidence.charts,
        artifacts=artifacts.of_proposal(tx, found.id) if approved else [],
        still_to_approve=still_to_approve(tx, found),
        can_edit=type(tool).edit is not WriteTool.edit,
        can_undo=approved and not undone_by and type(tool).inverse is not WriteTool.inverse,
        undone_by=undone_by,
        warnings=warnings,
        evidence=found.evidence.notes,
        can_draft_again=found.kind in PLANNED_KINDS
        and not (found.replaced_by or found.status == "withdrawn" or (approved and not undone_by)),
        terms=terms.model_dump(exclude={"lines"}),
        exception_count=found.flagged_count,
        lines=proposals.lines(tx, found, "lines", skip, most, search),
        left_out=proposals.lines(tx, found, "left_out", skip_left_out, most, search) if found.left_out_count else [],
        history=history,
        proposed_by=history[0].actor,
    )


@dataclass(frozen=True)
class OrderView:
    order: orders.PlacedOrder
    is_open: bool
    lines: list[orders.PlacedLine]
    artifacts: list[artifacts.Artifact]


@read_tool
def get_order(tx: Tx, number: str) -> OrderView:
    order = orders.get(tx, number)
    return OrderView(
        order, order.status in orders.OPEN, orders.lines(tx, order.id), artifacts.of_proposal(tx, order.proposal_id)
    )


@dataclass(frozen=True)
class StepView:
    step: Step
    title: str
    at: datetime
    state: Literal["done", "current", "upcoming", "dropped"]
    plan: list[str]
    """What is still to happen in it, and when."""
    proposals: list[proposals.Summary]
    history: list[audit.Entry]
    artifacts: list[artifacts.Artifact]


@dataclass(frozen=True)
class ChainView:
    event: Event
    offer: str
    """As it was decided, which may be less than the event asked for."""
    steps: list[StepView]
    orders: list[orders.PlacedOrder]
    messages: list[mail.Message]
    failing: list[due.Failing]
    code: Code | None
    sale_status: str | None
    """`scheduled` or `running`, while there is a sale that could be ended."""
    history: list[audit.Entry]
    """Of the event itself: added, moved, cancelled."""


@read_tool
def get_chain(tx: Tx, event_id: str) -> ChainView:
    event, run = events.get(tx, event_id), runs.find(tx, event_id)
    timetable, order = Timetable(event, tx.store), get_args(Step)
    entries, made, files = (
        audit.of_event(tx, event_id),
        proposals.of_event(tx, event_id),
        artifacts.of_event(tx, event_id),
    )
    reached = 0 if run is None else order.index(run.step) if run.step else len(order)
    rounds = [] if reached else timetable.rounds(catalogue.suppliers_for(tx, event))
    steps = []
    for index, step in enumerate(order):
        history = [entry for entry in entries if entry.step == step]
        asked = [each for each in made if WRITE_TOOLS[each.kind].step == step]
        at, began = timetable.time_of(step), [entry.at for entry in history[:1]]
        if step == "stock":
            at = rounds[0].at if rounds else min([at, *began])
        # A step that was overdue ran later than planned.
        at = max([at, *began])
        state: Literal["done", "current", "upcoming", "dropped"]
        if event.status != "planned":
            state = "done" if history else "dropped"
        elif any(each.status == "open" for each in asked):
            state = "current"
        elif index < reached:
            state = "current" if step == "sale" and tx.now < event.ends_at(tx.store) else "done"
        else:
            state = "current" if index == reached and at <= tx.now else "upcoming"
        plan = []
        if step == "stock" and event.status == "planned":
            plan = [
                f"{tx.store.show_time(each.at)}: {words.some([supplier.name for supplier in each.suppliers])}"
                for each in rounds
                if each.at > tx.now and each.suppliers
            ]
        own = [each for each in files if each.step == step]
        steps.append(StepView(step, STEP_TITLES[step], at, state, plan, asked, history, own))
    approved, prices = sales.of_event(tx, event_id), [each.status for each in made if each.kind == "price_change"]
    return ChainView(
        event,
        event.offer_as_decided([sale.discount for sale in approved], prices[-1:] in (["rejected"], ["expired"])),
        steps,
        orders.of_event(tx, event_id),
        mail.of_event(tx, event_id),
        [each for each in due.failing(tx) if each.event_id == event_id],
        sales.code_of(tx, event_id),
        min(
            (sale.status for sale in approved if sale.status in ("running", "scheduled")),
            default=None,
        ),
        [entry for entry in entries if entry.step is None and entry.action not in ("proposed", "approved")],
    )
