"""Other services' tools: what a server offers, and what a call of one came to."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from tminus.domain import words

Mark = Literal["write", "read-only", "tracking"]
"""`tracking` is read-only, and is also asked where a parcel is."""
LONGEST_RESULT = 8000
MOST_SERVERS = 20
_LONGEST_NAME = 64


@dataclass(frozen=True)
class Offer:
    """A tool as its server describes it. What the server claims about its effects is not kept."""

    own_name: str
    description: str
    schema: dict[str, Any]

    @property
    def version(self) -> str:
        return _digest(json.dumps([self.own_name, self.description, self.schema], sort_keys=True))[:32]

    def name_at(self, server: str) -> str:
        """As a model's API accepts it. None of T-Minus's own tools has a double underscore."""
        name = f"{server}__{self.own_name}"
        fit = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        return name if fit == name and len(name) <= _LONGEST_NAME else f"{fit[: _LONGEST_NAME - 9]}_{_digest(name)[:8]}"


@dataclass(frozen=True)
class OutsideTool:
    name: str
    server: str
    server_id: int
    own_name: str
    description: str
    schema: dict[str, Any]
    version: str
    mark: Mark
    read_only: bool
    carrier: str
    """Whose parcels it tracks. Empty for anybody's."""
    withdrawn: bool
    """It lost its mark by changing."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["pending", "done", "failed", "unknown"]
    text: str


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def bounded(text: str, most: int) -> str:
    text = words.plain(text)
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters were cut)"


def tracking_arguments(schema: dict[str, Any], number: str, carrier: str | None) -> dict[str, str] | None:
    """All that a carrier is told. `None` if the tool has no one place for the number, or needs more."""
    texts = [name for name, each in schema.get("properties", {}).items() if _is_text(each)]
    carriers = [name for name in texts if re.search("carrier|courier", name, re.IGNORECASE)][:1]
    required = set(schema.get("required", ()))
    others = [name for name in texts if name not in carriers]
    places = [name for name in others if name in required] or [name for name in others if "track" in name.lower()]
    if len(places) != 1 or not required <= {*places, *carriers}:
        return None
    return {places[0]: number} | {name: carrier for name in carriers if carrier and name in required}


def _is_text(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type", "string") in ("string", ["string", "null"])


def in_words(result: str) -> str:
    """Most servers answer in JSON, which is not for a buyer to read."""
    try:
        return "; ".join(_facts("", json.loads(result)))
    except (ValueError, RecursionError):
        return result


def _facts(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _facts(key.replace("_", " "), each)
    elif isinstance(value, list):
        for each in value:
            yield from _facts(name, each)
    elif value not in (None, ""):
        yield f"{name}: {value}" if name else str(value)
