"""Commands that run T-Minus."""

import sys
from typing import Annotated

import typer

from tminus.cli.session import login_name, session
from tminus.domain.refusal import Refusal

cli = typer.Typer()

DEFAULT_PORT = 8714
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


@cli.command()
def demo(
    context: typer.Context,
    port: Port = DEFAULT_PORT,
    browser: Annotated[bool, typer.Option(help="Open the sign-in link.")] = True,
) -> None:
    """Try T-Minus on a generated shop, three weeks before a sale."""
    from tminus.demo.store import open_demo
    from tminus.web.server import listen, serve

    own, socket = session(context), listen("127.0.0.1", port)
    with own.progress("Setting up the demo shop"):
        store_id = open_demo(own.app)
    print(
        "The demo shop is generated, and runs on a rehearsal clock: nothing is sent.",
        file=sys.stderr,
    )
    serve(own.app, socket, [store_id], login_name(), browser)


@cli.command()
def serve(
    context: typer.Context,
    port: Port = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Without it, run `tminus worker` too.")] = True,
    links: Annotated[bool, typer.Option(help="Print sign-in links. Leave them out where output is logged.")] = True,
) -> None:
    """Run the web app and a worker, and print a sign-in link."""
    from tminus.web.server import listen, serve

    own, socket = session(context), listen(host, port)
    serve(own.app, socket, own.store_ids() if links else [], login_name(), browser=False, worker=worker)


@cli.command()
def worker(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Do what is due, and exit.")] = False,
) -> None:
    """Run a worker alone. Any number can share one database."""
    from tminus.actions.catch_up import catch_up
    from tminus.db import stores
    from tminus.logs import start_logging
    from tminus.scheduler.worker import working

    own = session(context)
    app = own.app
    if once:
        names = stores.names(app.db, copies=True)
        for store_id in (store_ids := own.store_ids()):
            catch_up(app, store_id)
        if own.as_json:
            own.show_without_store({"stores": [names[each] for each in store_ids]})
        return
    if own.store_name:
        raise Refusal("A worker that keeps running serves every store, so leave out --store.")
    start_logging(app.config)
    with working(app):
        print("The worker is running. Press Ctrl+C to stop it.", file=sys.stderr)
        app.stopping.wait()
