"""A message's content, and what became of one copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

UNSUBSCRIBE_LINK = "https://unsubscribe.invalid/"
"""Stands in a stored campaign where each reader's own link goes."""
NAME = " [first name]"
"""Stands where the reader's goes. Without one, the space before it goes too."""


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


def is_public(url: str | None) -> bool:
    """Whether a mail program anywhere could reach it. One-click unsubscribing also needs https."""
    parts = urlsplit(url or "")
    host = parts.hostname or ""
    try:
        reachable = ip_address(host).is_global
    except ValueError:
        reachable = "." in host and not host.endswith((".local", ".localhost", ".internal", ".lan", ".home.arpa"))
    return parts.scheme == "https" and reachable
