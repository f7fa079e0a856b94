"""Finding people's details and secrets in text, and putting something else in their place."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Any, Literal

Detail = Literal["email", "name", "customer", "phone", "address", "tracking", "secret"]
StandIn = Callable[[Detail, str], str]

_STREET = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|boulevard|blvd|way|close|court|place|square|terrace|crescent|gardens"
)
_PATTERNS: tuple[tuple[Detail, re.Pattern[str]], ...] = tuple(
    (detail, re.compile(pattern))  # type: ignore[misc]
    for detail, pattern in (
        ("secret", r"(?<=://)[^\s/@:\"']{0,200}:[^\s/\"']{1,200}(?=@)"),
        ("secret", r"\b(?:sk|pk|rk|re|ck|cs|lsv2|shp[a-z]{2}|sq0[a-z]{3}|xox[a-z]|gh[pous]|whsec|tm)[-_][\w-]{12,}"),
        ("secret", r"\b(?:AKIA|EAAA|eyJ)[\w.-]{16,}"),
        ("secret", r"(?i)(?<=bearer )[\w.~+/=-]{8,}"),
        (
            "secret",
            r"(?i)(?:password|passwd|secret|token|api[ _-]?key)\\?[\"']?(?: is |\s?[:=]\s?)\\?[\"']?"
            r"(?P<it>[^\s\"'&,\\\[]{4,})",
        ),
        # Random tokens mix cases and digits over a length that no word, SKU or id of ours has.
        ("secret", r"(?<![\w-])(?=[\w-]{0,99}[a-z])(?=[\w-]{0,99}[A-Z])(?=[\w-]{0,99}\d)[\w-]{32,}"),
        ("email", r"(?<![\w.+%-])[\w.+%'-]{1,64}(?:@|%40)[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"),
        ("secret", r"\b\d{4}(?:[ -]\d{4}){3}\b|\b[45]\d{15}\b"),
        ("phone", r"(?<![\w:])\+\d{1,3}[ .-]?\(?\d(?:[ .)-]{0,2}\d){6,12}\b"),
        ("phone", r"(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}\b|(?<![\w.#-])0\d{2,4} ?\d{3,4} ?\d{3,4}\b"),
        ("address", rf"\b\d{{1,5}}[A-Za-z]?,? (?:[A-Z][\w']{{1,20}} ){{1,3}}(?i:{_STREET})\b"),
        ("address", r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"),
        ("name", r"(?:\b[Mm]y name is|\bMr\.?|\bMrs\.?|\bMs\.?) (?P<it>[A-Z][\w'-]{1,30}(?: [A-Z][\w'-]{1,30})?)"),
    )
)
_BY_KEY: tuple[tuple[Detail, re.Pattern[str]], ...] = (
    ("secret", re.compile(r"(?i)(password|secret|token|api_?key|authorization)$")),
    ("name", re.compile(r"(?i)^((first|last|full|buyer|customer|recipient|contact)_?name)$")),
    ("phone", re.compile(r"(?i)phone(_?number)?$")),
    ("address", re.compile(r"(?i)^(street(_address)?|extended_address|address_?(line)?_?[12]|post(al)?_?code|zip)$")),
    ("tracking", re.compile(r"(?i)^tracking_?(number|id|code|url)$")),
)
_PAIR = re.compile(r'"(\w{1,60})\\{0,7}": ?\\{0,7}"([^"\\]{1,500})(?=\\{0,7}")')
_WORD = re.compile(r"[^\W_]+(?:(?:['’-](?!s\b)|(?<=\d)\.(?=\d))[^\W_]+)*")
"""An amount is one word, so that a customer's number is not found in it."""
_ESCAPE = re.compile(r"(?<=\\)[nrt]")
_LONGEST_PHRASE = 4


def phrase(text: str) -> str:
    """A name or a number as it is looked for: without case or punctuation."""
    return " ".join(_WORD.findall(text)).lower()


def hidden(detail: Detail, _: str) -> str:
    return f"[{detail}]"


@lru_cache(1000)
def _detail_under(key: str) -> Detail | None:
    return next((detail for detail, pattern in _BY_KEY if pattern.search(key)), None)


class Masker:
    def __init__(self, known: dict[str, Detail], secrets: Collection[str] = (), stand_in: StandIn = hidden) -> None:
        """`known` holds what no pattern could tell, such as customers' names, by its `phrase`."""
        self._known, self._stand_in = known, stand_in
        self._first_words = {each.partition(" ")[0] for each in known}
        self._secrets = sorted((each for each in secrets if len(each) >= 6), key=len, reverse=True)
        # A large proposal repeats the same few keys and words on every line.
        self.text = lru_cache(10_000)(self._text)

    def __call__(self, value: Any) -> Any:
        """Anything that JSON can hold."""
        match value:
            case str():
                return self.text(value)
            case list() | tuple():
                return [self(each) for each in value]
            case dict():
                return {self.text(key): self._under(key, part) for key, part in value.items()}
        return value

    def _under(self, key: str, value: Any) -> Any:
        detail = _detail_under(key) if isinstance(value, str) and value else None
        return self._stand_in(detail, value) if detail else self(value)

    def _text(self, text: str) -> str:
        """A model's calls and a tool's answers are JSON held as text, whose keys tell as much as any others."""
        parts, done = [], 0
        for pair in _PAIR.finditer(text):
            if detail := _detail_under(pair[1]):
                parts += [self._prose(text[done : pair.start(2)]), self._stand_in(detail, pair[2])]
                done = pair.end(2)
        return "".join([*parts, self._prose(text[done:])])

    def _prose(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, self._stand_in("secret", secret))
        for detail, pattern in _PATTERNS:
            part = pattern.groupindex.get("it", 0)
            text = self._replaced(text, ((*found.span(part), detail) for found in pattern.finditer(text)))
        return self._replaced(text, self._known_in(text))

    def _known_in(self, text: str) -> Iterator[tuple[int, int, Detail]]:
        # In JSON that is held as text, the "n" of a line break would join the next word.
        found, at = list(_WORD.finditer(_ESCAPE.sub(" ", text))), 0
        while at < len(found):
            longest = _LONGEST_PHRASE if found[at][0].lower() in self._first_words else 0
            for length in range(min(longest, len(found) - at), 0, -1):
                words = found[at : at + length]
                if detail := self._known.get(" ".join(each[0] for each in words).lower()):
                    yield words[0].start(), words[-1].end(), detail
                    at += length - 1
                    break
            at += 1

    def _replaced(self, text: str, places: Iterator[tuple[int, int, Detail]]) -> str:
        parts, kept_from = [], 0
        for start, end, detail in places:
            parts += [text[kept_from:start], self._stand_in(detail, text[start:end])]
            kept_from = end
        return "".join([*parts, text[kept_from:]])
