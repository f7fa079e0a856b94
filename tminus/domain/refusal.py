"""The errors that a merchant is meant to read. Each names its cause and, where there is one, the next step."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class Refusal(Exception):
    """What was asked cannot be done, and nothing was changed."""


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    """Somebody, or the clock, got there first."""


def not_valid(error: "ValidationError", typed: Mapping[str, str]) -> Refusal:
    """The first fault in a form, with the value as it was typed."""
    first = error.errors()[0]
    why = first["msg"].removeprefix("Value error, ").removesuffix(".")
    what = "That does not fit"
    for name in map(str, first["loc"][:1]):
        what = f'{name} cannot be "{typed[name][:60]}"' if typed.get(name) else f"{name} cannot be empty"
    return Refusal(f"{what}: {why[0].lower()}{why[1:]}.")


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known word. Empty if none is near."""
    by_folded = {word.casefold(): word for word in known}
    near = get_close_matches(typed.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[near[0]]}"?' if near else ""
