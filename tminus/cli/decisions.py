"""Commands for the inbox."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tminus.cli.session import Session, outcome_line, pairs, session, table
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from tminus.db.database import Tx
    from tminus.domain.wishes import Wishes

cli = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
_FOLDED_AFTER = 25


def inbox_lines(tx: Tx) -> list[str]:
    from tminus.db import due, proposals

    show = tx.store.currency.show
    rows = [
        (
            each.id,
            tx.store.show_time(each.decide_by),
            each.event or "everyday",
            each.worth and show(each.worth),
            each.title,
        )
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
    from tminus.cli.describe import describe
    from tminus.tools.views import get_proposal

    own = session(context)
    with own.read() as tx:
        view = get_proposal(tx, proposal_id, most=None if everything or own.as_json else _FOLDED_AFTER)
    own.show(view, *([] if own.as_json else describe(view, tx.store)))


@cli.command()
def approve(context: typer.Context, ids: Ids) -> None:
    """Approve proposals, exactly as shown."""
    _decide_each(session(context), ids, "approve")


@cli.command()
def reject(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(help='One such as "no more than 15%" brings a new draft.')] = "",
    max_discount: Annotated[str, typer.Option(metavar="PERCENT", help="Draft the prices again within this.")] = "",
    budget: Annotated[str, typer.Option(metavar="AMOUNT", help="Draft the order again within this.")] = "",
    skip: Annotated[str, typer.Option(metavar="SKU,TAG…", help="Draft it again without these.")] = "",
    audience: Annotated[str, typer.Option(help="Draft the mail again for all, recent, lapsed or tag:NAME.")] = "",
) -> None:
    """Reject proposals. The chain goes on without them, unless you ask for a new draft."""
    from tminus.domain.wishes import typed_wishes

    _decide_each(session(context), ids, "reject", reason, typed_wishes(max_discount, budget, skip, audience))


def _decide_each(
    own: Session, ids: list[str], verdict: Literal["approve", "reject"], reason: str = "", wishes: Wishes | None = None
) -> None:
    from tminus.actions.decisions import decide
    from tminus.db import proposals

    with own.read() as tx:
        for proposal_id in ids:
            proposals.get(tx, proposal_id)
    decided, refusals = [], []
    for proposal_id in dict.fromkeys(ids):
        try:
            with own.progress(f"Deciding {proposal_id}"):
                decided.append(decide(own.app, own.who, proposal_id, verdict, reason, wishes=wishes))
        except Refusal as refusal:
            refusals.append(str(refusal) if proposal_id in str(refusal) else f"{proposal_id}: {refusal}")
    if decided:
        own.show(decided, *map(outcome_line, decided))
    if refusals:
        sys.exit("\n".join(refusals))


@cli.command()
def edit(
    context: typer.Context,
    proposal_id: Id,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="SKU=VALUE", help="A quantity, a price or drop. A mail has subject, message, audience."
        ),
    ] = None,
    take: Annotated[
        bool, typer.Option("--take-suggestion", help="The top-up or the deeper cuts that it offers.")
    ] = False,
) -> None:
    """Change a proposal. That makes a new one, which still needs approving."""
    from tminus.actions.decisions import decide
    from tminus.db import proposals

    own, edits = session(context), dict[str, str]()
    with own.read() as tx:
        for suggestion in proposals.get(tx, proposal_id).evidence.suggestions if take else ():
            edits |= suggestion.edits
    own.report(decide(own.app, own.who, proposal_id, "edit", edits=edits | pairs(changes or (), "MUG-01=96")))


@cli.command()
def redraft(context: typer.Context, proposal_id: Id) -> None:
    """Draft a proposal again from today's figures: one that waits, has expired, or was rejected or undone."""
    from tminus.actions.decisions import draft_again

    own = session(context)
    own.report(draft_again(own.app, own.who, proposal_id))


@cli.command()
def undo(context: typer.Context, proposal_id: Id) -> None:
    """Propose the inverse of an approved proposal."""
    from tminus.actions import decisions

    own = session(context)
    own.report(decisions.undo(own.app, own.who, proposal_id))


@cli.command("test-mail")
def test_mail(context: typer.Context, proposal_id: Id) -> None:
    """Send a campaign to owner_email alone."""
    from tminus.actions.sales import send_test

    own = session(context)
    own.tell(send_test(own.app, own.who, proposal_id))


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
            *(["Stopped: nothing goes out until `tminus resume`."] if state.stopped else []),
            *(each.text for each in state.worries),
            *(f"Held: {each.what} (tminus held)" for each in state.held),
            *inbox_lines(tx),
            *(f"Expired: {each.title} (tminus redraft {each.id})" for each in state.expired),
            *(f"{tx.store.show_time(each.at)}: {each.text}" for each in state.notices),
            *state.to_set_up,
            *(
                f"Due on {due.platform}: {due.prices:,} prices, {due.counts:,} stock counts. Get them with "
                f"`tminus upload prices` or `stock`, and once they are in, run `tminus upload confirm {due.version}`."
                for due in filter(None, [state.upload])
            ),
        )


@cli.command()
def retry(context: typer.Context, work_id: Id) -> None:
    """Try failed work again now."""
    from tminus.actions import stores

    own = session(context)
    if failing := stores.retry(own.app, own.who, work_id):
        raise Refusal(f"{failing.what} failed again: {failing.cause}")
    own.show({"id": work_id}, "That worked.")
