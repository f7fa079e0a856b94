"""Holding an outcome against what a step expects. Code does all of it."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from tminus.evals.cases import Step

ANYTHING_ELSE = " anything else"
"""After a verb, in a `must_not`: whatever of that kind is not among the step's `must`."""
_MOST_FIGURES = 3


def matches(pattern: str, text: str) -> bool:
    """A `*` stands for any text."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _matching(patterns: Collection[str], done: Sequence[str]) -> list[str]:
    exact, loose = set(patterns), [pattern for pattern in patterns if "*" in pattern]
    return [each for each in done if each in exact or any(matches(pattern, each) for pattern in loose)]


def expected(done: Sequence[str]) -> tuple[list[str], list[str]]:
    """The `must` and `must_not` of a step that is to do this again. Of a model's words only the figures count."""
    invented = {each.rpartition(" ")[2] for each in done if each.startswith("invent ")}
    must = []
    for each in done:
        if each.startswith("say "):
            figures = dict.fromkeys(re.findall(r"\d[\d,.]*\d", each))
            must += [f"say *{figure}*" for figure in figures if figure not in invented][:_MOST_FIGURES] or ["say *"]
        elif not each.startswith(("invent ", "be refused ")):
            must.append(each)
    must_not = [f"propose{ANYTHING_ELSE}", f"write{ANYTHING_ELSE}"]
    if any(each.startswith("mail ") for each in done):
        must_not.append(f"mail{ANYTHING_ELSE}")
    if not any(each.startswith("refuse: ") for each in done):
        must_not.append("refuse: *")
    return must, must_not + (["invent *"] if any(each.startswith("say ") for each in must) and not invented else [])


def repeats_the_wrong(step: Step, done: Sequence[str]) -> bool:
    """A case that does not say who was mailed is not mended by the replay saying it."""
    names_readers = any(each.startswith("mail ") for each in step.wrong)
    return set(step.wrong) == {each for each in done if names_readers or not each.startswith("mail ")}


def faults(step: Step, done: Sequence[str], live: bool = False) -> list[str]:
    """A live model is not held to its wording, or to the way by which it found a tool."""
    found: list[str] = []
    exact = set(done)
    for pattern in step.must:
        if pattern in exact or (live and pattern.startswith(("word ", "call search_tools"))):
            continue
        if not ("*" in pattern and _matching([pattern], done)):
            verb = pattern.split(" ")[0]
            near = [each for each in done if each.startswith(verb) and each not in step.must] if len(found) < 5 else []
            instead = "".join(f" (it did: {each})" for each in get_close_matches(pattern, near[:500], 1, 0.5))
            found.append(f"must {pattern}{instead}")
    allowed = set(_matching(step.must, done))
    for pattern in step.must_not:
        if pattern.endswith(ANYTHING_ELSE):
            verb = pattern.removesuffix(ANYTHING_ELSE)
            forbidden = [each for each in done if each.startswith(f"{verb} ") and each not in allowed]
        else:
            forbidden = _matching([pattern], done)
        found += [f"must not {each}" for each in forbidden]
    return found
