"""Commands for the inbox."""

from __future__ import annotations

import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tminus.cli.session import Session, pairs, session, table
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from tminus.actions.decisions import Decided
    from tminus.db.database import Tx
    from tminus.domain.store import Store
    from tminus.tools.views import ProposalView

cli = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
_FOLDED_AFTER = 25


def inbox_lines(tx: Tx) -> list[str]:
    from tminus.db import due, proposals

    show = tx.store.currency.show
    rows = [
        (each.id, tx.store.show_time(each.decide_by), each.event, each.worth and show(each.worth), each.title)
        for each in proposals.inbox(tx)
    ]
    lines = table(("Id", "Decide by", "Event", "Worth", "Proposal"), rows) if rows else ["Nothing waits for you."]
    return lines + [f"{each.what} failed: {each.cause} (tminus retry {each.id})" for each in due.failing(tx)]


@cli.command()
def inbox(context: typer.Context) -> None:
    """List the proposals that wait, the nearest deadline first."""
    from tminus.db import proposals

    own = session(context)
    with own.read() as tx:
        own.show(proposals.inbox(tx), *inbox_lines(tx))


@cli.command()
def show(
    context: typer.Context,
    proposal_id: Id,
    everything: Annotated[bool, typer.Option("--all", help="Every line.")] = False,
) -> None:
    """Show a proposal with its evidence."""
    from tminus.tools.views import get_proposal

    own = session(context)
    with own.read() as tx:
        view = get_proposal(tx, proposal_id, most=None if everything or own.as_json else _FOLDED_AFTER)
    own.show(view, *([] if own.as_json else _describe(view, tx.store)))


def _describe(view: ProposalView, store: Store) -> list[str]:
    def money(amount: str | Decimal) -> str:
        return store.currency.show(Decimal(amount))

    state = f"decide by {store.show_time(view.decide_by)}" if view.status == "open" else view.status
    lines = [f"{view.title} ({view.event or view.kind}): {state}", view.summary]
    lines += [f"{money(view.worth)} {view.worth_label}"] if view.worth else []
    lines += [text for text in (view.waiting_costs, view.cannot_be_undone, view.terms.get("message")) if text]
    lines += ["", *(f"! {text}" for text in view.warnings), *(f"- {text}" for text in view.evidence), ""]
    ordering = view.kind == "purchase_order"
    rows = [
        (
            each["sku"],
            each["title"][:32],
            *(
                (each["quantity"], money(each["unit_cost"]))
                if ordering
                else (money(each["before"]), money(each["after"]))
            ),
            f"{each['flag']}! {each['why']}" if each["flag"] else each["why"],
        )
        for each in view.lines
    ]
    if rows:
        lines += table(("SKU", "Product", *(("Order", "Cost") if ordering else ("Before", "After")), "Why"), rows)
    if view.left_out:
        lines += [
            "",
            *table(
                ("Left out", "Product", "Why"),
                ((each["sku"], each["title"][:32], each["why"]) for each in view.left_out),
            ),
        ]
    if folded := view.line_count + view.left_out_count - len(view.lines) - len(view.left_out):
        lines.append(f"{folded:,} more rows: add --all.")
    return [*lines, "", *(f"{store.show_time(each.at)}, {each.actor}: {each.text}" for each in view.history)]


@cli.command()
def approve(context: typer.Context, ids: Ids) -> None:
    """Approve proposals, exactly as shown."""
    _decide_each(session(context), ids, "approve", "")


@cli.command()
def reject(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(help='For prices, "no more than 15%" brings a new draft.')] = "",
) -> None:
    """Reject proposals. The chain goes on without them."""
    _decide_each(session(context), ids, "reject", reason)


def _decide_each(own: Session, ids: list[str], verdict: Literal["approve", "reject"], reason: str) -> None:
    from tminus.actions.decisions import decide
    from tminus.db import proposals

    with own.read() as tx:
        for proposal_id in ids:
            proposals.get(tx, proposal_id)
    decided, refusals = [], []
    for proposal_id in dict.fromkeys(ids):
        try:
            with own.progress(f"Deciding {proposal_id}"):
                decided.append(decide(own.app, own.who, proposal_id, verdict, reason))
        except Refusal as refusal:
            refusals.append(str(refusal) if proposal_id in str(refusal) else f"{proposal_id}: {refusal}")
    if decided:
        own.show(decided, *map(_outcome, decided))
    if refusals:
        sys.exit("\n".join(refusals))


def _outcome(decided: Decided) -> str:
    waiting = decided.id if decided.status == "open" else decided.successor
    return decided.outcome + (f" See: tminus show {waiting}" if waiting else "")


@cli.command()
def edit(
    context: typer.Context,
    proposal_id: Id,
    changes: Annotated[
        list[str],
        typer.Option(
            "--set", metavar="SKU=VALUE", help="A quantity, a price or drop. For a mail: subject=…, message=…"
        ),
    ],
) -> None:
    """Change a proposal's lines. That makes a new proposal, which still needs approving."""
    from tminus.actions.decisions import decide

    own = session(context)
    decided = decide(own.app, own.who, proposal_id, "edit", edits=pairs(changes, "MUG-01=96"))
    own.show(decided, _outcome(decided))


@cli.command()
def redraft(context: typer.Context, proposal_id: Id) -> None:
    """Draft an expired or rejected proposal again."""
    from tminus.actions.decisions import draft_again

    own = session(context)
    decided = draft_again(own.app, own.who, proposal_id)
    own.show(decided, _outcome(decided))


@cli.command()
def status(context: typer.Context) -> None:
    """Show what has failed, expired or is still to set up, and the notices."""
    from tminus.tools.status import get_status

    own = session(context)
    with own.read() as tx:
        state = get_status(tx)
        own.show(
            state,
            f"{state.store}, {tx.store.show_time(tx.now)}{' (rehearsal)' if state.rehearsal else ''}",
            *inbox_lines(tx),
            *(f"Expired: {each.title} (tminus redraft {each.id})" for each in state.expired),
            *(f"{tx.store.show_time(each.at)}: {each.text}" for each in state.notices),
            *state.to_set_up,
        )


@cli.command()
def retry(context: typer.Context, work_id: Id) -> None:
    """Try failed work again now."""
    from tminus.actions import stores

    own = session(context)
    if failing := stores.retry(own.app, own.who, work_id):
        raise Refusal(f"{failing.what} failed again: {failing.cause}")
    own.show({"id": work_id}, "That worked.")
