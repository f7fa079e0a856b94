"""Finding things by their words, in any order, in the plural, begun or slightly misspelt."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from tminus.domain.shopping.text import split, stem

MOST_TERMS = 16
_NOISE = frozenset(
    split(
        """a an and any anything are at be buy can could do does find for from get got has have how i im in is it like
        looking me my need of on one or our please reserve sell show some someone something that the there this to want
        we what which who with would you your"""
    )
)
_NAMED, _MENTIONED = 3.0, 1.0
_A_TERM = 1000.0
"""Added for each term found, so that finding more of them beats any score."""


@dataclass(frozen=True)
class Found:
    rows: NDArray[np.intp]
    """The best first."""
    whole: bool
    """Whether they have every word. If nothing has, they are those with the most."""


class Index:
    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        """Each row is its name, and whatever else is said of it."""
        weights: dict[str, dict[int, float]] = defaultdict(dict)
        spelt: set[str] = set()
        self.size = 0
        for row, (name, more) in enumerate(texts):
            named, mentioned = split(name), split(more)
            spelt.update(named, mentioned)
            for word in mentioned:
                weights[stem(word)][row] = _MENTIONED
            for word in named:
                # Of two names with the word, the shorter is more about it.
                weights[stem(word)][row] = _NAMED + 1 / len(named)
            self.size = row + 1
        # Codes are many and each is in few rows, so all share two arrays.
        self._rows = np.fromiter((row for rows in weights.values() for row in rows), np.intp)
        self._weights = np.fromiter((each for rows in weights.values() for each in rows.values()), np.float32)
        ends = np.cumsum([len(rows) for rows in weights.values()]).tolist()
        self._spans = {term: (end - len(rows), end) for (term, rows), end in zip(weights.items(), ends, strict=True)}
        self._words = sorted(word for word in spelt if word.isalpha())

    def find(self, query: str, among: NDArray[np.bool_]) -> Found:
        typed = list(dict.fromkeys(split(query)))
        terms = ([word for word in typed if word not in _NOISE] or typed)[:MOST_TERMS]
        if not terms:
            return Found(np.flatnonzero(among & (not query)), not query)
        scores = np.zeros(self.size, np.float32)
        for word in terms:
            rows, weights = self._postings(word, among)
            if len(rows):
                scores[rows] += _A_TERM + weights * np.float32(np.log1p(self.size / len(rows)) / 4)
        most = int(scores.max(initial=0) // _A_TERM)
        rows = np.flatnonzero(scores >= max(most, 1) * _A_TERM)
        return Found(rows[np.argsort(-scores[rows], kind="stable")], most == len(terms))

    def _postings(self, word: str, among: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """A word that only hidden rows have counts as unknown, so that the results do not give it away."""
        for spellings in (self._exactly, self._nearly):
            spans = [slice(*self._spans[term]) for term in spellings(word)] or [slice(0)]
            rows = np.concatenate([self._rows[span] for span in spans])
            if (seen := among[rows]).any():
                break
        return rows[seen], np.concatenate([self._weights[span] for span in spans])[seen]

    def _exactly(self, word: str) -> list[str]:
        return [stem(word)] if stem(word) in self._spans else []

    def _nearly(self, word: str) -> list[str]:
        if len(word) < 3 or not word.isalpha():
            return []
        start = bisect_left(self._words, word)
        near = [each for each in self._words[start : start + 8] if each.startswith(word)]
        if slips := (len(word) >= 4) + (len(word) >= 8):
            for spelling in {word, word.removesuffix("s")}:
                found = process.extract(spelling, self._words, scorer=OSA.distance, score_cutoff=slips, limit=4)
                near += [each for each, _, _ in found]
        return sorted({stem(each) for each in near})
