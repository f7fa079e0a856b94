"""The import command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tminus.cli.session import session

cli = typer.Typer()


@cli.command("import")
def import_(
    context: typer.Context,
    files: list[Path],
    dates: Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2027.")] = None,
    sales_calendar: Annotated[
        bool, typer.Option("--sales-calendar", help="Every entry of the .ics is a sale.")
    ] = False,
) -> None:
    """Import products, stock, sales, suppliers, customers or an .ics calendar."""
    from tminus.actions.imports import import_files

    own = session(context)
    with own.progress("Importing") as progress:
        report = import_files(own.app, own.who, files, dates, progress, sales_calendar)
    lines = [line for file in report.files for line in (str(file), *(f"  {note}" for note in file.notes))]
    own.show(report, *lines, *(f"Missing: {text}" for text in report.missing))
