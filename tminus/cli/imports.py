"""The import command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tminus.cli.session import session
from tminus.domain import words
from tminus.domain.refusal import Refusal

cli = typer.Typer()

# Spelled out, since loading the readers would slow every command's start.
Kind = Literal[
    "suppliers", "sales", "customers", "products", "stock", "supplier-prices", "purchase-orders",
    "delivery", "policies", "shop-rules",
]  # fmt: skip


@cli.command("import")
def import_(
    context: typer.Context,
    files: list[Path],
    dates: Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2027.")] = None,
    sales_calendar: Annotated[
        bool, typer.Option("--sales-calendar", help="Every entry of the .ics is a sale.")
    ] = False,
    kind: Annotated[
        Kind | None,
        typer.Option("--as", help="What the files hold. Remembered for their header."),
    ] = None,
    mapped: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="THEIRS=OURS", help="What a column holds. Remembered for this header."),
    ] = None,
    supplier: Annotated[str | None, typer.Option(help="Whose price list or purchase orders these are.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Show what would happen, and change nothing.")] = False,
) -> None:
    """Import exports and spreadsheets (CSV, xlsx, .csv.gz, .zip), or an .ics calendar."""
    from tminus.actions.imports import import_files
    from tminus.connectors.files.headers import Choice

    columns = {}
    for pair in mapped or ():
        theirs, _, ours = pair.rpartition("=")
        if not theirs.strip():
            raise Refusal(f'--map takes "Their column=our_column", and "{pair}" is not like that.')
        columns[theirs.strip()] = ours.strip().lower()
    own = session(context)
    with own.progress("Importing") as progress:
        choice = Choice(kind, columns, supplier)
        report = import_files(own.app, own.who, files, dates, progress, sales_calendar, choice, preview)
    lines = ["A preview: nothing was changed."] if preview else []
    for file in report.files:
        lines += [str(file), *(f"  {note}" for note in file.notes)]
        for row in file.first_rows if preview else ():
            lines.append(
                "  | " + ", ".join(f"{name}: {words.one_line(cell)[:60]}" for name, cell in row.items() if cell)
            )
    if report.skipped:
        lines.append(f"Passed over, holding no table: {words.some(report.skipped, 10)}.")
    own.show(report, *lines, *(f"Missing: {text}" for text in report.missing))
