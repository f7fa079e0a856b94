"""Allergens, diets, and what a shopper's notes rule out. What is not known is never taken as safe."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from tminus.domain.refusal import did_you_mean
from tminus.domain.shopping.text import stems

_SPELLINGS = {
    "gluten": "gluten wheat barley rye oat spelt",
    "dairy": "dairy milk lactose butter cheese cream",
    "egg": "egg",
    "nut": "nut almond hazelnut walnut cashew pecan pistachio macadamia",
    "peanut": "peanut groundnut",
    "soy": "soy soya soybean",
    "fish": "fish",
    "shellfish": "shellfish crustacean mollusc mollusk",
    "sesame": "sesame",
    "celery": "celery",
    "mustard": "mustard",
    "lupin": "lupin",
    "sulphite": "sulphite sulfite sulphur",
}
_ALLERGENS = {stem: name for name, spellings in _SPELLINGS.items() for stem in stems(spellings)}
_FILLERS = set(stems("contains containing may also and or traces of tree seeds cereals dioxide"))
_FREE_OF = {f"{name}-free": {name} for name in ("gluten", "dairy", "egg", "soy", "fish", "shellfish", "sesame")}
_FREE_OF["nut-free"] = {"nut", "peanut"}
_NEVER_WITH = {"vegetarian": {"fish", "shellfish"}, "vegan": {"fish", "shellfish", "dairy", "egg"}}
DIETS = (*_FREE_OF, *_NEVER_WITH, "halal", "kosher")

_ALLERGIC = r"(?:allergic|allergy|allergies|intolerant|intolerance)(?: to|:)|(?:can['’]?t|cannot) (?:eat|have)"
_AN_ALLERGY = re.compile(r"((?:\w+(?:,| and| or|, and) ){0,5}\w+)[ -](?:allerg(?:y|ies)|intoleran(?:t|ce))\b(?! to|:)")
_DISLIKES = stems("cheese butter cream")
_RULED_OUT = re.compile(rf"\b(no|without|avoid|hates?|(?:don['’]?t|do not) (?:like|want)|{_ALLERGIC})\s+([^.;!?\n]+)")
_SOFTENERS = re.compile(r"\b(no|any|more|please|thanks|thank you|at all)\b")
_FREE_FROM = re.compile(r"\w+[- ]free\b|\b(no|without) \w+", re.I)


def read_allergens(typed: str) -> frozenset[str] | None:
    if typed.casefold() in ("unknown", "n/a", "-", "?"):
        return None
    if typed.casefold().strip(". ") in ("none", "no", "no allergens"):
        return frozenset()
    found = set()
    for word in re.findall(r"\w+", typed) or [typed]:
        stem = "".join(stems(word))
        if stem not in _ALLERGENS and stem not in _FILLERS:
            hint = did_you_mean(word, " ".join(_SPELLINGS.values()).split())
            raise ValueError(
                f'"{word}" is not an allergen.{hint or " Write none, or some of: " + ", ".join(_SPELLINGS)}'
            )
        found.add(_ALLERGENS.get(stem, ""))
    if not any(found):
        raise ValueError("it names no allergen")
    return frozenset(found - {""})


def read_diets(names: Iterable[str]) -> tuple[str, ...]:
    diets = {re.sub(r"[\s_–-]+", "-", name) for name in names}
    for name in diets - set(DIETS):
        raise ValueError(f'"{name}" is not one of {", ".join(DIETS)}')
    return tuple(diet for diet in DIETS if diet in diets)


def against_diet(diet: str, allergens: frozenset[str] | None, claims: Collection[str]) -> str | None:
    """The rest of a sentence about a product, if it does not suit. A listed allergen overrules a claim."""
    if allergens and (found := allergens & (_FREE_OF | _NEVER_WITH).get(diet, set())):
        return f"contains {' and '.join(sorted(found))}, so it is not {diet}"
    if diet in claims or (diet == "vegetarian" and "vegan" in claims) or (diet in _FREE_OF and allergens is not None):
        return None
    return f"is not known to be {diet}"


@lru_cache(1000)
def ruled_out(notes: str) -> tuple[str, ...]:
    """ "No cilantro or olives, please" gives cilantro and olives."""
    notes = notes.casefold()
    found = ["gluten"] if re.search(r"\bco?eliac", notes) else []
    for how, listing in [*_RULED_OUT.findall(notes), *(("allergic to", each) for each in _AN_ALLERGY.findall(notes))]:
        for part in re.split(r",|\b(?:or|and|nor)\b", re.split(r"\b(?:but|because|i|we)\b", listing)[0]):
            thing = _SOFTENERS.sub("", re.split(r"\b(?:in|on|for|if)\b", part)[0]).split()
            if 0 < len(thing) <= 3 and stems(" ".join(thing)):
                found.append(" ".join(thing))
                found += ["dairy"] if re.fullmatch(_ALLERGIC, how) and stems(found[-1])[-1] in _DISLIKES else []
    return tuple(dict.fromkeys(found))


def against_note(thing: str, described: str, allergens: frozenset[str] | None, claims: Collection[str]) -> str | None:
    wanted = stems(thing)
    if set(wanted) <= set(stems(_FREE_FROM.sub("", described))):
        return f"contains {thing}, which the notes rule out"
    allergen = next((_ALLERGENS[word] for word in wanted if word in _ALLERGENS and word not in _DISLIKES), None)
    # "No cheese" is a dislike, and does not rule out all that holds milk.
    if allergen is None or (allergens is None and f"{allergen}-free" in claims):
        return None
    if allergens is None:
        return f"is not known to be free of {thing}, which the notes rule out"
    clashes = allergens & _FREE_OF.get(f"{allergen}-free", {allergen})
    return f"contains {' and '.join(sorted(clashes))}, which the notes rule out" if clashes else None
