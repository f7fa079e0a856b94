"""What a tool answers. The model reads it as JSON, and the chat shows the same figures as a card."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any

from tminus.domain import words

MOST_ROWS = 25
LONGEST_CELL = 400
LONGEST_RESULT = 6000
"""Characters of JSON."""

Result = dict[str, Any]
"""`error`; or `about` with any of `facts`, `notes`, `text`, `columns` and `rows`, `more` and `proposal_id`."""


@dataclass(frozen=True)
class Found:
    about: str
    """A sentence, or the name of the one thing that it is about."""
    rows: Sequence[Mapping[str, object]] = ()
    """From the one that `skip` names. Any past the first page only show that there are more."""
    facts: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    text: str = ""


def pick(value: object, names: str) -> dict[str, object]:
    return {name: getattr(value, name) for name in names.split()}


def as_text(result: Result) -> str:
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"))


def error(text: str) -> Result:
    return {"error": _clip(text, LONGEST_RESULT // 2)}


def bounded(found: Found, zone: tzinfo, skip: int | None = None) -> Result:
    """`skip` is `None` for a tool that has no pages."""
    result: Result = {"about": _clip(found.about)}
    if found.facts:
        result["facts"] = {name: _cell(value, zone) for name, value in found.facts.items()}
    if found.notes:
        result["notes"] = [_clip(note) for note in found.notes[:6]]
    if found.text:
        result["text"] = _clip(found.text, LONGEST_RESULT // 2)
    if found.rows:
        result |= {"columns": list(found.rows[0]), "rows": []}
    room = LONGEST_RESULT - 100 - len(as_text(result))
    for row in found.rows[:MOST_ROWS]:
        cells = [_cell(value, zone) for value in row.values()]
        if (room := room - len(json.dumps(cells, ensure_ascii=False))) < 0 and result["rows"]:
            break
        result["rows"].append(cells)
    if (shown := len(result.get("rows", ()))) < len(found.rows):
        further = "Ask more narrowly." if skip is None else f"For them, call again with skip={skip + shown}."
        result["more"] = f"There are more rows. {further}"
    return result


def _clip(text: str, most: int = LONGEST_CELL) -> str:
    text = words.plain(text[: 2 * most])
    return text if len(text) <= most else f"{text[:most]}… (cut short)"


def _cell(value: object, zone: tzinfo) -> object:
    match value:
        case None | bool() | int():
            return value
        case float():
            return round(value, 1)
        case Decimal():
            return f"{value:f}"
        case datetime():
            return f"{value.astimezone(zone):%Y-%m-%d %H:%M}"
        case list() | tuple():
            return _clip(words.some(list(map(str, value)), 20))
    return _clip(str(value))
