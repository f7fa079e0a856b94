"""The Stop button, as commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from tminus.cli.session import Session, session, table
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from tminus.actions.stopping import Stopped

cli = typer.Typer()


def _tell(own: Session, state: Stopped) -> None:
    lines = [state.outcome] if state.outcome else []
    if state.stop and not state.outcome:
        lines.append(f"Stopped by {state.stop.by} on {own.store.show_time(state.stop.at)}. `tminus resume` goes on.")
    lines += [f"A sale until {own.store.show_time(sale.ends_at)} starts when you resume." for sale in state.sales]
    if state.held:
        rows = ((each.id, own.store.show_time(each.since), f"{each.what}. {each.doubt or ''}") for each in state.held)
        lines += [*table(("Id", "Held since", "What"), rows), "Decide with `tminus held --send ID` or `--drop ID`."]
    own.show(state, *(lines or ["The store is not stopped, and nothing is held."]))


@cli.command()
def stop(context: typer.Context) -> None:
    """Let no mail, order or new price go out until you resume. Running sales still end."""
    from tminus.actions.stopping import stop_store

    own = session(context)
    _tell(own, stop_store(own.app, own.who))


@cli.command()
def resume(context: typer.Context) -> None:
    """Go on after a stop. What has waited too long asks first."""
    from tminus.actions.stopping import resume_store

    own = session(context)
    _tell(own, resume_store(own.app, own.who))


@cli.command()
def held(
    context: typer.Context,
    send: Annotated[str | None, typer.Option(metavar="ID", help="Let it go.")] = None,
    drop: Annotated[str | None, typer.Option(metavar="ID", help="Never send it.")] = None,
) -> None:
    """List what a stop is holding back, or decide one."""
    from tminus.actions import stopping

    own = session(context)
    if send and drop:
        raise Refusal("Give --send or --drop, not both.")
    if send:
        state = stopping.send_held(own.app, own.who, send)
    elif drop:
        state = stopping.drop_held(own.app, own.who, drop)
    else:
        with own.read() as tx:
            state = stopping.get_stop(tx)
    _tell(own, state)
