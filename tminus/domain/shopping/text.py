"""Words as they are compared: without case, accents or endings."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

_WORD = re.compile(r"[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f'’]")
_PLURALS = {"loaves": "loaf", "knives": "knife", "scarves": "scarf", "shelves": "shelf", "leaves": "leaf"}
_PLURALS |= {"children": "child", "men": "man", "women": "woman", "mice": "mouse", "feet": "foot", "teeth": "tooth"}


def split(text: str) -> list[str]:
    return _WORD.findall(_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())))


@lru_cache(100_000)
def stem(word: str) -> str:
    # A stemmer keeps its place in the word, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(_PLURALS.get(word, word))) if word.isalpha() else word


def stems(text: str) -> list[str]:
    return [stem(word) for word in split(text)]
