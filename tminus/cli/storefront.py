"""Commands for the shop that shoppers and their agents reach."""

from typing import Annotated

import typer

from tminus.cli.session import pairs, session, table

cli = typer.Typer(name="storefront", help="The shop for shoppers and their agents.", no_args_is_help=True)

Changes = Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")]


@cli.command()
def enable(context: typer.Context) -> None:
    """Open the shop to everyone who can reach `tminus serve`."""
    from tminus.actions.storefront import set_open

    own = session(context)
    outcome, path = set_open(own.app, own.who, True), f"/shop/{own.store_id}"
    where = {"open": True, "page": path, "mcp": f"{path}/mcp"}
    own.show(
        where, outcome, f"Its page is {path}, and its MCP endpoint {path}/mcp.", "Next: `tminus storefront report`."
    )


@cli.command()
def disable(context: typer.Context) -> None:
    """Close the shop. Its rules, carts and orders are kept."""
    from tminus.actions.storefront import set_open

    own = session(context)
    own.show({"open": False}, set_open(own.app, own.who, False))


@cli.command()
def rules(context: typer.Context, changes: Changes = None) -> None:
    """Show the shop's rules, or change them. An empty value brings back the default."""
    from tminus.actions.storefront import set_rules
    from tminus.db.shop import terms
    from tminus.domain.shopping.rules import ShopRules

    own, typed = session(context), pairs(changes or (), "hold_minutes=30")
    if typed:
        set_rules(own.app, own.who, typed)
    with own.read() as tx:
        described = ShopRules.described(terms.get(tx).rules)
    rows = [row for row in described if not typed or row[0] in typed]
    own.show({name: value for name, value, _ in described}, *table(("Rule", "Value", "Meaning"), rows))


@cli.command()
def listing(context: typer.Context, sku: str, changes: Changes = None) -> None:
    """Show what shoppers are told of a product and who may buy it, or change that."""
    from tminus.actions.storefront import set_listing
    from tminus.db import catalogue
    from tminus.db.shop import terms
    from tminus.domain.shopping.listing import Listing

    own, typed = session(context), pairs(changes or (), "allergens=none")
    if typed:
        set_listing(own.app, own.who, typed, sku)
    with own.read() as tx:
        described = Listing.described(terms.listing(tx, catalogue.named(tx, sku).id))
    own.show({name: value for name, value, _ in described}, *table(("Column", "Value", "Meaning"), described))


@cli.command()
def report(context: typer.Context) -> None:
    """Show what agents did, what they were refused, and what they cannot yet tell."""
    from tminus.storefront.report import report

    own = session(context)
    with own.read() as tx:
        found = report(tx, own.app.db.clock())
    lines = [f"{found.products:,} for sale. The figures are of the last {found.days} days."]
    for title, counts in {
        "Came by": found.traffic,
        "Found nothing for": found.searches_without_a_match,
        "Cart refused for": found.failed_carts,
    }.items():
        rows = [(each.name, each.calls, each.shoppers) for each in counts]
        lines += ["", *table((title, "Calls", "Shoppers"), rows)] if rows else []
    wanted = [(each.sku, each.units) for each in found.refused_demand]
    lines += ["", *table(("Out of stock", "Units wanted"), wanted)] if wanted else []
    own.show(found, *lines, "", *(f"{gap.subject}: {gap.text} {' '.join(gap.skus)}".strip() for gap in found.readiness))


@cli.command()
def orders(context: typer.Context) -> None:
    """List the orders that wait to be handed over."""
    from tminus.db.shop import orders

    own = session(context)
    with own.read() as tx:
        found = orders.waiting(tx)
    rows = [
        (
            each.number,
            each.buyer and each.buyer.name,
            own.store.currency.show(each.bought.total),
            ", ".join(f"{line.quantity} × {line.sku}" for line in each.bought.lines),
        )
        for each in found
    ]
    own.show(found, *(table(("Order", "For", "To pay", "Items"), rows) if rows else ["No order waits."]))


@cli.command("hand-over")
def hand_over(
    context: typer.Context,
    number: str,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel it instead, and free its stock.")] = False,
) -> None:
    """Record that an order has gone to its buyer."""
    from tminus.actions.storefront import close_order

    own = session(context)
    own.report(close_order(own.app, own.who, number, cancel))
