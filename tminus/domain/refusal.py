"""The errors that a merchant is meant to read. Each names its cause and, where there is one, the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """What was asked cannot be done, and nothing was changed."""


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    """Somebody, or the clock, got there first."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known word. Empty if none is near."""
    by_folded = {word.casefold(): word for word in known}
    near = get_close_matches(typed.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[near[0]]}"?' if near else ""
