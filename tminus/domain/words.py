"""Counts, dates and typed text, as a merchant reads and writes them."""

import calendar
import re
import unicodedata
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal

_DAYS, _MONTHS = list(calendar.day_abbr), list(calendar.month_abbr)
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\ufeff\ud800-\udfff]")
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[\w-]+(\.[\w-]+)+")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def day(value: date) -> str:
    return f"{_DAYS[value.weekday()]} {value.day} {_MONTHS[value.month]}"


def days(first: date, last: date) -> str:
    return f"{day(first)} {first.year}" if first == last else f"{day(first)} to {day(last)} {last.year}"


def span(time: timedelta) -> str:
    for unit, length in (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1))):
        if time >= length:
            return count(time // length, unit)
    return "less than a minute"


def time_left(time: timedelta) -> str:
    return f"{span(time)} left" if time >= timedelta(minutes=1) else "due now"


def percent(value: Decimal) -> str:
    return f"{value.normalize():f}%"


def some(items: Sequence[str], most: int = 5) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def plain(text: str) -> str:
    """Text without control characters, which Postgres and checkpoints refuse. Line breaks stay."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def is_address(text: str) -> bool:
    return len(text) <= 254 and _ADDRESS.fullmatch(text) is not None
