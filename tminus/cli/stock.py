"""Commands for forecasts, purchase orders and stock."""

from typing import Annotated

import typer

from tminus.cli.session import pairs, session, table

cli = typer.Typer()
order = typer.Typer(no_args_is_help=True, help="Follow purchase orders: receive, delay, close or cancel them.")
cli.add_typer(order, name="order")

Quantities = Annotated[list[str], typer.Argument(metavar="SKU=UNITS...")]


@cli.command()
def forecast(
    context: typer.Context,
    start: Annotated[str, typer.Option(metavar="DATE", help="The first day.")],
    end: Annotated[str, typer.Option(metavar="DATE", help="The last day.")],
) -> None:
    """Total demand per product in a window, from what is known now."""
    from tminus.domain.store import read_day
    from tminus.tools.evidence import get_forecast

    own = session(context)
    with own.read() as tx, own.progress("Forecasting"):
        lines = get_forecast(tx, read_day(start, "The first day"), read_day(end, "The last day"))
    rows = ((each.sku, f"{each.expected:,.1f}", f"{each.p50:,}", f"{each.p90:,}", each.title) for each in lines)
    own.show(lines, *table(("SKU", "Expected", "Median", "9 in 10 at most", "Product"), rows))


@cli.command()
def backtest(context: typer.Context) -> None:
    """How the forecast would have done on the store's own past, beside simple rules."""
    from tminus.domain import words
    from tminus.tools.evidence import get_backtest

    own = session(context)
    with own.read() as tx, own.progress("Looking back"):
        result = get_backtest(tx)
    if result.overall is None:
        own.show(result, "A backtest needs at least eight weeks of sales.")
        return
    rows = [
        (
            "Overall" if each is result.overall else words.days(each.first_day, each.last_day),
            f"{each.actual:,.0f}",
            *(score and f"{score.wape:.0%}" for score in (each.forecast, each.moving_average, each.last_year)),
            f"{each.coverage:.0%}",
        )
        for each in (*result.windows, result.overall)
    ]
    header = ("Window", "Sold", "T-Minus", "Moving average", "Last year", "Within the range")
    own.show(result, "Error per product, as a share of the units sold. Lower is better.", *table(header, rows))


@cli.command()
def count(context: typer.Context, counts: Quantities) -> None:
    """Set stock counts by hand."""
    from tminus.actions.orders import count_stock

    own = session(context)
    own.report(count_stock(own.app, own.who, pairs(counts, "MUG-01=40")))


@order.command("list")
def list_orders(context: typer.Context) -> None:
    """List the purchase orders, those still to come first."""
    from tminus.db import orders

    own = session(context)
    with own.read() as tx:
        found = orders.listed(tx)
    rows = (
        (each.number, each.status, each.expected_on, tx.store.currency.show(each.total), each.supplier)
        for each in found
    )
    own.show(found, *table(("Number", "Status", "Due", "Total", "Supplier"), rows))


@order.command()
def show(context: typer.Context, number: str) -> None:
    """Show what was ordered and what has come."""
    from tminus.tools.views import get_order

    own = session(context)
    with own.read() as tx:
        view = get_order(tx, number)
    own.show(
        view,
        f"{view.order.number} from {view.order.supplier}: {view.order.status}, due {view.order.expected_on}",
        *table(
            ("SKU", "Ordered", "Received", "Product"),
            ((each.sku, each.quantity, each.received, each.title) for each in view.lines),
        ),
        *(f"{each.name}: tminus artifact {each.id}" for each in view.artifacts),
    )


@order.command()
def new(context: typer.Context, quantities: Quantities) -> None:
    """Draft an order of your own, from one supplier."""
    from tminus.actions.orders import draft_order

    own = session(context)
    own.report(draft_order(own.app, own.who, pairs(quantities, "MUG-01=96")))


@order.command()
def receive(
    context: typer.Context,
    number: str,
    quantities: Annotated[
        list[str] | None, typer.Argument(metavar="[SKU=UNITS]...", help="Default: all that is outstanding.")
    ] = None,
    counted: Annotated[bool, typer.Option("--counted", help="Your stock count has these units already.")] = False,
    again: Annotated[bool, typer.Option("--again", help="A second delivery, just like one earlier today.")] = False,
) -> None:
    """Book a delivery in."""
    from tminus.actions import orders

    own = session(context)
    own.report(orders.receive(own.app, own.who, number, pairs(quantities or (), "MUG-01=60"), counted, again))


@order.command()
def expect(context: typer.Context, number: str, on: Annotated[str, typer.Option(metavar="DATE")]) -> None:
    """Give an order a new delivery date."""
    from tminus.actions.orders import change_order

    own = session(context)
    own.report(change_order(own.app, own.who, number, "expect", on))


@order.command()
def close(context: typer.Context, number: str) -> None:
    """Stop waiting for the rest of an order."""
    from tminus.actions.orders import change_order

    own = session(context)
    own.report(change_order(own.app, own.who, number, "close"))


@order.command()
def cancel(context: typer.Context, number: str) -> None:
    """Cancel what is outstanding, and mail the supplier."""
    from tminus.actions.orders import change_order

    own = session(context)
    own.report(change_order(own.app, own.who, number, "cancel"))
