"""Which tables some files hold, and how each would be read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tminus.app import App
from tminus.connectors.files.headers import Choice, Header
from tminus.connectors.files.sources import Source, sources
from tminus.connectors.files.table import read_header
from tminus.db import mappings
from tminus.db.credentials import Visitor
from tminus.domain import words
from tminus.domain.refusal import Refusal

Choices = Choice | Mapping[str, Choice]
"""One for every table, or one for each by the name that the report gives it."""


def is_calendar(path: Path) -> bool:
    return path.suffix.lower() == ".ics"


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{words.one_line(name)}: {refusal} Nothing was imported.") from None


def open_tables(
    app: App, who: Visitor, paths: Sequence[Path], choices: Choices | None
) -> tuple[list[tuple[Source, Header]], list[str]]:
    """The tables, and the names of what was passed over: a workbook's notes, an archive's pictures."""
    with app.db.read(who.store_id) as tx:
        remembered = {header: Choice(kind, columns) for header, kind, columns in mappings.remembered(tx)}
    tables, skipped = [], []
    for path in (path for path in paths if not is_calendar(path)):
        with blaming(path.name):
            inside, others = sources(path)
        found = []
        for source in inside:
            choice = choices if isinstance(choices, Choice) else (choices or {}).get(source.name, Choice())
            with blaming(source.name):
                found.append((source, read_header(source, choice, remembered)))
        aside = [source.name for source, header in found if source.is_sheet and _is_aside(header)]
        if len(aside) == len(found):
            aside.remove(max(found, key=lambda each: len(each[1].places))[0].name)
        tables += [each for each in found if each[0].name not in aside]
        skipped += others + aside
    return tables, skipped


def _is_aside(header: Header) -> bool:
    """A sheet of notes may well have one line that reads like a header."""
    return bool(header.lacking or header.missing) or len(header.places) < 2
