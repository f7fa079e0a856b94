"""Backing up, and restoring."""

import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from tminus.cli.session import Session, session
from tminus.domain import words
from tminus.domain.refusal import Refusal

cli = typer.Typer()


def _for_all_stores(context: typer.Context) -> Session:
    own = session(context)
    if own.store_name:
        raise Refusal("A backup always holds every store, so leave out --store.")
    return own


@cli.command()
def backup(context: typer.Context, file: Annotated[Path, typer.Argument(help="- is standard output.")]) -> None:
    """Save every store, with its files, waiting runs and keys. T-Minus may be running."""
    from tminus.actions.backups import back_up
    from tminus.connectors.backup_file import replacing

    own, piped = _for_all_stores(context), str(file) == "-"
    with nullcontext(sys.stdout.buffer) if piped else replacing(file) as out, own.progress("Backing up"):
        made = back_up(own.app, out)
    lines = [
        f"Backed up {words.some(made.stores)}, with {words.count(made.artifacts, 'file')}.",
        "It holds your customers and your platform's keys, so keep it private, and on another machine.",
    ]
    own.show_without_store(made, *lines, file=sys.stderr if piped else None)
    if made.missing:
        print(f"Missing from storage, and so from the backup: {words.some(made.missing)}.", file=sys.stderr)


@cli.command()
def restore(context: typer.Context, file: Annotated[Path, typer.Argument(help="- is standard input.")]) -> None:
    """Bring a backup into an empty T-Minus. Live stores start stopped."""
    from tminus.actions.backups import restore

    own, piped = _for_all_stores(context), str(file) == "-"
    if not (piped or file.is_file()):
        raise Refusal(f"There is no file {file}.")
    with tempfile.TemporaryFile() if piped else file.open("rb") as source, own.progress("Restoring"):
        if piped:
            shutil.copyfileobj(sys.stdin.buffer, source)
        result = restore(own.app, source)
    lines = []
    for store in result.stores:
        if store.stopped:
            lines += [f"{store.name} is restored, and stopped.", *(f"  - {text}" for text in store.to_check)]
            lines.append("  Make sure that the old T-Minus is off, and then run `tminus resume`.")
        else:
            lines.append(f"{store.name} is restored. It is a rehearsal, and carries on.")
    own.show_without_store(result, *lines)
