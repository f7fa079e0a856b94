"""Finding the tools that fit a request: BM25 over their names and purposes."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import snowballstemmer

from tminus.assistant.tool import AgentTool

_FILLER = re.compile(
    "a|an|and|any|are|as|at|be|by|can|could|do|for|from|i|if|in|is|it|its|me|my|of|on|or|our|please|s|so|that|the|their"
    "|them|there|these|this|those|to|us|use|we|what|which|with|would|you|your"
)
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5
_NAME_WEIGHT = 3
_PURPOSE_READ = 400
"""Characters. Past that, other servers' descriptions go into detail that would match anything."""


@lru_cache(20_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))


def _terms(text: str) -> list[str]:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [_stem(word) for word in re.findall(r"[^\W\d_]+", apart) if not _FILLER.fullmatch(word)]


@lru_cache(5000)
def _counted(name: str, purpose: str, also: str) -> Counter[str]:
    return Counter(_terms(name) * _NAME_WEIGHT + _terms(f"{purpose[:_PURPOSE_READ]} {also}"))


def best_tools(tools: Sequence[AgentTool], request: str, most: int) -> list[AgentTool]:
    texts = [_counted(tool.name, tool.purpose, tool.also) for tool in tools]
    usual_length = sum(text.total() for text in texts) / len(texts)
    scores = [math.inf if tool.name == request.strip() else 0.0 for tool in tools]
    for term in dict.fromkeys(_terms(request)):
        having = [index for index, text in enumerate(texts) if term in text]
        rarity = math.log(1 + (len(texts) - len(having) + 0.5) / (len(having) + 0.5))
        for index in having:
            count, length = texts[index][term], texts[index].total() / usual_length
            scores[index] += rarity * count / (count + _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length))
    ranked = sorted(range(len(tools)), key=lambda index: -scores[index])
    return [tools[index] for index in ranked[:most] if scores[index]]
