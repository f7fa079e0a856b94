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
_QUESTION = re.compile(
    r"\W*(what|which|who|when|where|why|how|is|are|was|were|did|do|does|has|have|any|show|list)(s|thing|one)?\b", re.I
)
_NAME_WEIGHT = 3
_WORDS, _MEANING, _ASKS_A_READER, _WITHOUT_EXAMPLES = 1, 2.5, 4.5, 2.6
"""Weights, in standard deviations. Another service's tool has no requests in a merchant's words, so it scores lower."""
_NAMED_SERVICE, _NAMED_TOOL = 30, 300

Scores = NDArray[np.float64]


def best_tools(
    tools: Sequence[AgentTool], request: str, most: int, embed: meaning.Embed | None = None
) -> list[AgentTool]:
    """A tool that is named comes first, and then those of a service that is."""
    named, is_question = set(re.findall(r"[\w-]+", request.lower())), bool(_QUESTION.match(request))
    # Addresses and services' names would outweigh what is asked.
    plain = re.sub(r"\S+@\S+", "email contact", request)
    for service in named & {tool.service for tool in tools}:
        plain = without_service(plain, service)
    by_words = _by_words(tools, plain)
    is_named = np.array(
        [_NAMED_TOOL * (t.name.lower() in named) + _NAMED_SERVICE * (t.service in named) for t in tools]
    )
    scores = _WORDS * _standard(by_words) + is_named + [_ASKS_A_READER * (is_question and t.looks_up) for t in tools]
    if embed:
        groups = [[*[f"{spelled(_own_name(t))}: {t.examples[0]}"] * _NAME_WEIGHT, *t.examples[1:]] for t in tools]
        scores += _MEANING * _standard(meaning.closeness(embed, groups, plain))
        scores += [_WITHOUT_EXAMPLES * bool(tool.service) for tool in tools]
    ranked = np.argsort(-scores, kind="stable")
    return [tools[index] for index in ranked if embed or by_words[index] or is_named[index]][:most]


def without_service(text: str, service: str) -> str:
    return re.sub(rf"(?i) ?(\b(in|on|from|through|via|my) )?(?<![\w-]){re.escape(service)}(?![\w-])", "", text)


def _own_name(tool: AgentTool) -> str:
    return tool.name.removeprefix(f"{tool.service}__")


def _standard(scores: NDArray[np.floating]) -> Scores:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), dtype=np.float64)


def _by_words(tools: Sequence[AgentTool], request: str) -> Scores:
    texts = [_counted(_own_name(tool), " ".join([*tool.examples, tool.also])) for tool in tools]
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


def spelled(name: str) -> str:
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", name)


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in re.findall(r"[^\W\d_]+", spelled(text).lower()) if not _FILLER.fullmatch(word)]


@lru_cache(20_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))
