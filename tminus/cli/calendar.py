"""Commands for events and the rehearsal clock."""

from typing import Annotated

import typer

from tminus.cli.decisions import inbox_lines
from tminus.cli.session import Session, session, table

cli = typer.Typer()
event = typer.Typer(no_args_is_help=True, help="Add, move, cancel and follow the sales on the calendar.")
clock = typer.Typer(no_args_is_help=True, help="Move a rehearsal's clock.")
cli.add_typer(event, name="event")
cli.add_typer(clock, name="clock")

EventId = Annotated[str, typer.Argument(metavar="ID")]
Discount = Annotated[str | None, typer.Option(metavar="PERCENT", help="Default: the setting usual_discount.")]
Tag = Annotated[str | None, typer.Option(help="Only products with this tag.")]


@event.command()
def add(
    context: typer.Context,
    name: str,
    start: Annotated[str, typer.Option(metavar="DATE", help="The first day.")],
    end: Annotated[str, typer.Option(metavar="DATE", help="The last day.")],
    discount: Discount = None,
    tag: Tag = None,
    reminder: Annotated[bool, typer.Option("--reminder", help="Also draft a mail for the last day.")] = False,
    clearance: Annotated[bool, typer.Option("--clearance", help="Order nothing more for it.")] = False,
    sku: Annotated[list[str] | None, typer.Option(help="Only this product. May be repeated.")] = None,
) -> None:
    """Add an event, and start its chain."""
    from tminus.actions.events import add_event

    own = session(context)
    _show_chain(own, add_event(own.app, own.who, name, start, end, discount, tag, reminder, clearance, sku or ()).id)


@event.command()
def pick(context: typer.Context, event_id: EventId, discount: Discount = None, tag: Tag = None) -> None:
    """Make an event of an imported calendar's entry."""
    from tminus.actions.events import pick_event

    own = session(context)
    _show_chain(own, pick_event(own.app, own.who, event_id, discount, tag).id)


@event.command()
def move(
    context: typer.Context,
    event_id: EventId,
    start: Annotated[str | None, typer.Option(metavar="DATE")] = None,
    end: Annotated[str | None, typer.Option(metavar="DATE", help="Default: it keeps its length.")] = None,
) -> None:
    """Move an event. What has not gone out is asked again."""
    from tminus.actions.events import move_event

    own = session(context)
    _show_chain(own, move_event(own.app, own.who, event_id, start, end).id)


@event.command()
def cancel(context: typer.Context, event_id: EventId) -> None:
    """Cancel an event. A running sale ends at once."""
    from tminus.actions.events import cancel_event

    own = session(context)
    _show_chain(own, cancel_event(own.app, own.who, event_id).id)


@event.command("end-sale")
def end_sale(context: typer.Context, event_id: EventId) -> None:
    """Bring the prices back now, and withdraw the mail that has not gone out."""
    from tminus.actions import sales

    own = session(context)
    own.report(sales.end_sale(own.app, own.who, event_id))


@event.command()
def code(context: typer.Context, event_id: EventId, code: str, percent: Annotated[str, typer.Option()]) -> None:
    """Give an event a discount code, which stacks on its sale prices."""
    from tminus.actions import sales

    own = session(context)
    own.report(sales.set_code(own.app, own.who, event_id, code, percent))


@event.command()
def remind(context: typer.Context, event_id: EventId) -> None:
    """Draft a last-day reminder to follow the approved mail."""
    from tminus.actions import sales

    own = session(context)
    own.report(sales.draft_reminder(own.app, own.who, event_id))


@event.command()
def suggest(context: typer.Context) -> None:
    """List the retail events of the store's country in the coming year."""
    from tminus.domain.occasions import occasions

    own = session(context)
    with own.read() as tx:
        found = occasions(tx.store.country, tx.today)
    own.show(found, *table(("Start", "End", "Name"), ((each.first_day, each.last_day, each.name) for each in found)))


@cli.command()
def rehearse(context: typer.Context, event: Annotated[str, typer.Argument(help="Its id or name.")]) -> None:
    """Play an event through on a copy of the store, approving all and sending nothing."""
    from tminus.actions import rehearsals
    from tminus.db import events

    own = session(context)
    with own.read() as tx:
        named = (each.id for each in events.planned(tx, tx.today) if each.name.casefold() == event.casefold())
        event_id = next(named, event)
    with own.progress("Rehearsing") as progress:
        played = rehearsals.rehearse(own.app, own.who, event_id, progress)
    own.store_id = played.store_id
    _show_chain(
        own, played.event_id, f'This was a copy, and nothing was sent. To look closer, add --store "{played.store}".'
    )


@event.command("show")
def show_event(context: typer.Context, event_id: EventId) -> None:
    """Show an event's timeline."""
    _show_chain(session(context), event_id)


@event.command("list")
def list_events(context: typer.Context) -> None:
    """List the events."""
    from tminus.db import events

    own = session(context)
    with own.read() as tx:
        found = events.between(tx, tx.today.min)
    rows = ((each.id, each.status, each.dates, each.name) for each in found)
    own.show(found, *table(("Id", "Status", "Dates", "Name"), rows))


def _show_chain(own: Session, event_id: str, *after: str) -> None:
    from tminus.tools.views import get_chain

    with own.read() as tx:
        chain = get_chain(tx, event_id)
    lines = [
        f"{chain.event.name} ({event_id}), {chain.event.status}",
        *(f"  {each.text}" for each in chain.history),
    ]
    for step in chain.steps:
        lines.append(f"{tx.store.show_time(step.at):<17} {step.title}: {step.state}")
        lines += [f"    {each.text}" for each in step.history] + [f"    {text}" for text in step.plan]
        lines += [f"    Waiting for you: tminus show {each.id}" for each in step.proposals if each.status == "open"]
        lines += [f"    {each.name}: tminus artifact {each.id}" for each in step.artifacts]
    lines += [f"{each.what} failed: {each.cause}" for each in chain.failing]
    if not tx.store.rehearsal and chain.event.status == "planned":
        lines.append("Steps run on time only while `tminus serve` or `tminus worker` is running.")
    own.show({"id": event_id, "store": tx.store.name, **vars(chain)}, *lines, *after)


@clock.command()
def advance(
    context: typer.Context,
    to: Annotated[str, typer.Option(metavar="TIME", help="Such as 2027-11-26 or 2027-11-26T09:30.")],
    stop: Annotated[bool, typer.Option(help="Stop early when a new proposal needs a decision.")] = True,
) -> None:
    """Run all that falls due up to a time, in order."""
    from tminus.actions.clock import advance_clock

    own = session(context)
    with own.progress("Moving the clock"):
        advanced = advance_clock(own.app, own.who, to, stop)
    stopped = f" Stopped for a {advanced.stopped_for}." if advanced.stopped_for else ""
    with own.read() as tx:
        own.show(advanced, f"It is {tx.store.show_time(advanced.now)}.{stopped}", *inbox_lines(tx))
