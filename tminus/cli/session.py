"""What one command works with, opened on first use, and how it prints."""

from __future__ import annotations

import getpass
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

import typer

from tminus.domain.refusal import Refusal
from tminus.domain.words import one_line

if TYPE_CHECKING:
    from tminus.actions.decisions import Decided
    from tminus.app import App
    from tminus.db.credentials import Visitor
    from tminus.db.database import Tx
    from tminus.domain.store import Store


class Session:
    def __init__(self, context: typer.Context, store_name: str | None, as_json: bool) -> None:
        self._context, self.store_name, self.as_json = context, store_name, as_json

    @cached_property
    def app(self) -> App:
        from tminus.app import open_app
        from tminus.config import read_config
        from tminus.tracing.export import looking_after

        app = self._context.with_resource(open_app(read_config()))
        self._context.with_resource(looking_after(app))
        return app

    @cached_property
    def store_id(self) -> int:
        from tminus.db import stores

        return stores.choose(self.app.db, self.store_name)

    @property
    def who(self) -> Visitor:
        from tminus.db.credentials import Visitor

        return Visitor(self.store_id, f"{login_name()} (CLI)")

    @cached_property
    def store(self) -> Store:
        with self.read() as tx:
            return tx.store

    def read(self) -> AbstractContextManager[Tx]:
        return self.app.db.read(self.store_id)

    def store_ids(self) -> list[int]:
        """For a command that serves every store, unless one is named."""
        from tminus.db import stores

        return [self.store_id] if self.store_name else list(stores.names(self.app.db))

    def show(self, value: object, *lines: str) -> None:
        """The value with `--json`, and otherwise the lines."""
        from tminus.actions.documents import to_json

        print(to_json(value, self.store.zone) if self.as_json else "\n".join(lines))

    def show_without_store(self, value: object, *lines: str, file: TextIO | None = None) -> None:
        """Times are in UTC."""
        from tminus.actions.documents import to_json

        print(to_json(value, UTC) if self.as_json else "\n".join(lines), file=file)

    def tell(self, outcome: str) -> None:
        self.show({"outcome": outcome}, outcome)

    def report(self, decided: Decided) -> None:
        self.show(decided, outcome_line(decided))

    @contextmanager
    def progress(self, text: str) -> Iterator[Callable[[str], None]]:
        if not sys.stderr.isatty():
            yield lambda _: None
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(text) as status:
            yield lambda news: status.update(Text(news))


def session(context: typer.Context) -> Session:
    assert isinstance(context.obj, Session)
    return context.obj


def outcome_line(decided: Decided) -> str:
    return decided.outcome + (f" See: tminus show {decided.waiting}" if decided.waiting else "")


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "owner"


def secret(label: str) -> str:
    """Asked for, or read from standard input, so that it stays out of the shell's history."""
    if sys.stdin.isatty():
        return str(typer.prompt(label, hide_input=True, default="", show_default=False, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def pairs(typed: Iterable[str], example: str) -> dict[str, str]:
    found, seen = {}, set()
    for each in typed:
        name, equals, value = each.partition("=")
        if not equals:
            raise Refusal(f'"{each}" has no value. Write it like {example}.')
        if (name := name.strip()).casefold() in seen:
            raise Refusal(f'"{name}" is given twice. Give it once.')
        seen.add(name.casefold())
        found[name] = value
    return found


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Columns lined up, with the last left as long as it is."""
    cells = [[one_line("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
