"""A message's content, and what became of one copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

UNSUBSCRIBE_LINK = "https://unsubscribe.invalid/"
"""Stands in a stored campaign where each reader's own link goes."""


@dataclass(frozen=True)
class Letter:
    subject: str
    text: str
    html: str | None = None
    attachments: dict[str, str] = field(default_factory=dict)
    """Each file's content in base64, by name."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["sent", "refused", "skipped", "unknown", "queued"]
    """`queued` means that it certainly did not go out, and may be tried again."""
    detail: str | None = None


def describe_tally(tally: Mapping[str, int]) -> str:
    order = ("sent", "queued", "sending", "skipped", "refused", "unknown")
    return ", ".join(f"{tally[status]:,} {status}" for status in order if tally.get(status)) or "nobody to send to"
