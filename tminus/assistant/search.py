"""Finding the tools that fit a request, by its words (BM25) and by its meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import snowballstemmer
from numpy.typing import NDArray

from tminus.assistant.tool import AgentTool
from tminus.connectors import meaning

_FILLER = re.compile(
    "a|an|and|any|are|as|at|be|by|can|could|do|for|from|i|if|in|is|it|its|me|my|of|on|or|our|please|s|so|that|the|their"
    "|them|there|these|this|those|to|us|use|we|what|which|with|would|you|your"
)
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5
_NAME_WEIGHT, _MEANING_WEIGHT = 3, 2

Scores = NDArray[np.float64]


def best_tools(
    tools: Sequence[AgentTool], request: str, most: int, embed: meaning.Embed | None = None
) -> list[AgentTool]:
    """A tool that is named comes first, and then those of a service that is."""
    named = set(re.findall(r"[\w-]+", request.lower()))
    by_words = _by_words(tools, request)
    scores = _standard(by_words) + [100 * (tool.name.lower() in named) + 10 * (tool.service in named) for tool in tools]
    if embed:
        # Addresses and services' names would outweigh what is asked.
        plain = re.sub(r"\S+@\S+", "email contact", request)
        for service in named & {tool.service for tool in tools}:
            plain = re.sub(rf"(?i)(\b(in|on|from|through|via|my) )?{re.escape(service)}", "", plain)
        groups = [[*[f"{_spelled(tool.name)}: {tool.examples[0]}"] * 2, *tool.examples[1:]] for tool in tools]
        scores += _MEANING_WEIGHT * _standard(meaning.centres(embed, groups) @ embed(plain))
    return [tools[index] for index in np.argsort(-scores, kind="stable")[:most] if embed or by_words[index]]


def _standard(scores: NDArray[np.floating]) -> Scores:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), dtype=np.float64)


def _by_words(tools: Sequence[AgentTool], request: str) -> Scores:
    texts = [_counted(tool.name, " ".join([*tool.examples, tool.also])) for tool in tools]
    lengths, scores = np.array([text.total() for text in texts]), np.zeros(len(tools))
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / lengths.mean())
    for term in dict.fromkeys(_terms(request)):
        counts = np.array([text[term] for text in texts])
        having = np.count_nonzero(counts)
        scores += np.log1p((len(texts) - having + 0.5) / (having + 0.5)) * counts / (counts + damping)
    return scores


@lru_cache(5000)
def _counted(name: str, text: str) -> Counter[str]:
    return Counter(_terms(name) * _NAME_WEIGHT + _terms(text))


def _spelled(name: str) -> str:
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", name)


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in re.findall(r"[^\W\d_]+", _spelled(text).lower()) if not _FILLER.fullmatch(word)]


@lru_cache(20_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))
