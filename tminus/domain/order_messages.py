"""Finding an order number and an email address in what a shopper wrote."""

import re
import unicodedata

from tminus.domain import words
from tminus.domain.customer_orders import LONGEST_NUMBER

LONGEST_MESSAGE = 4000
_MOST_GUESSES = 5
_ADDRESS = re.compile(r"(?<![\w.%+-])\w[\w.%+'-]{0,63}@[\w-]+(?:\.[\w-]+)+")
_WORD = re.compile(r"[#$€£¥]?\w+(?:[-/.:]\w+)*")
_GLUED = re.compile(r"^(?:order|purchase|no\.|nr\.)(?=\d)", re.IGNORECASE)
_ANNOUNCED = re.compile(r"\b(?:order|purchase|number|no|nr|id|ref|reference)\W{0,4}(?:is\W{1,2})?$", re.IGNORECASE)
_SOMETHING_ELSE = re.compile(
    r"[$€£¥].*|\d+\.\d\d|\d\d?(:\d\d)+\w*|\d\d?(st|nd|rd|th|am|pm)|\d\d?/\d\d?|\d\d?([-/.])\d\d?\3\d{2,4}|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)
"""Money, times and dates."""


def address_in(message: str) -> str | None:
    found = _ADDRESS.search(_clean(message))
    return found[0].lower() if found else None


def numbers_in(message: str) -> list[str]:
    """What may be an order number, the likeliest first."""
    text = _ADDRESS.sub(" ", _clean(message))
    likely, possible = [], []
    for found in _WORD.finditer(text):
        word = _GLUED.sub("", found[0])
        digits = sum(map(str.isdigit, word))
        if not digits or len(word) > LONGEST_NUMBER or _SOMETHING_ELSE.fullmatch(word):
            continue
        alone = len(word) >= len(text.strip(" .,"))
        if alone or word.startswith("#") or _ANNOUNCED.search(text[max(found.start() - 20, 0) : found.start()]):
            likely.append(word)
        elif digits >= 3 or len(word) >= 8:
            possible.append(word)
    return list(dict.fromkeys(likely + possible))[:_MOST_GUESSES]


def _clean(message: str) -> str:
    return unicodedata.normalize("NFKC", words.one_line(message))
