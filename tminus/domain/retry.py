"""How often failed work is tried again before it is shown as stuck."""

from datetime import datetime, timedelta

BACK_OFF = (timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=2))


def next_attempt(failures: int, now: datetime) -> datetime | None:
    """When to try again after this many failures in a row, or `None` once it is stuck."""
    return now + BACK_OFF[failures - 1] if failures <= len(BACK_OFF) else None
