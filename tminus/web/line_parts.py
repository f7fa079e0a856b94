"""A long proposal's lines in folds: the exceptions, each group of alike lines, and the ordinary ones."""

from dataclasses import dataclass
from typing import Any

from tminus.domain import words
from tminus.tools.views import ProposalView
from tminus.web.render import PAGE

_SHORT = 12


@dataclass(frozen=True)
class Part:
    text: str
    first: int
    """Where it begins among the proposal's lines."""
    at: int
    lines: list[dict[str, Any]]
    """From `at`. Empty unless the page holds all of the part, or a full page of it."""
    is_open: bool


def parts_of(view: ProposalView, skip: int) -> list[Part]:
    """`view` holds the lines from `skip` on. Lines that are few, or all of a sort, need no folds."""
    ordinary = view.line_count - view.exception_count - sum(group.count for group in view.groups)
    if (view.line_count <= _SHORT and not view.groups) or view.line_count in (ordinary, view.exception_count):
        return []
    plain = f"{words.count(ordinary, 'ordinary line')}, the largest first"
    if view.kind == "price_change":
        gets = "gets" if ordinary == 1 else "get"
        plain = f"{words.count(ordinary, 'product')} {gets} the full {words.percent(view.terms['discount'])} off."
    sizes = [
        (view.exception_count, f"{words.count(view.exception_count, 'exception')}, to read first"),
        *((group.count, group.text) for group in view.groups),
        (ordinary, plain),
    ]
    parts, first = [], 0
    for count, text in sizes:
        if count:
            end, at = first + count, max(first, skip)
            lines = view.lines[at - skip : max(end - skip, 0)]
            is_whole = len(lines) >= min(end - at, PAGE + 1)
            is_open = first <= skip < end and bool(skip or view.exception_count)
            parts.append(Part(text, first, at, lines if is_whole else [], is_open))
        first += count
    return parts
