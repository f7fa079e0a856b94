"""The entries of an `.ics` calendar that fall in the coming year."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import islice
from typing import Any

import icalendar
import recurring_ical_events

from tminus.domain import words
from tminus.domain.calendar import LONGEST_NAME
from tminus.domain.refusal import Refusal

MOST_ENTRIES = 5000


@dataclass(frozen=True)
class Entry:
    uid: str
    name: str
    first_day: date
    last_day: date


def read_calendar(text: str, today: date, zone: tzinfo) -> list[Entry]:
    try:
        calendar = icalendar.Calendar.from_ical(text.encode())
        repeating = {str(each.get("UID")) for each in calendar.walk("VEVENT") if "RRULE" in each or "RDATE" in each}
        entries: list[Entry] = []
        for found in islice(recurring_ical_events.of(calendar).after(today), MOST_ENTRIES + 1):
            entry = _entry(found, zone, str(found.get("UID")) in repeating)
            if (entry.first_day - today).days >= 365:
                return entries
            if found.get("STATUS") != "CANCELLED":
                entries.append(entry)
    except (ValueError, KeyError) as error:
        raise Refusal(f"it is not a calendar that can be read: {words.one_line(str(error))[:200]}.") from None
    if len(entries) > MOST_ENTRIES:
        raise Refusal(f"it has more than {MOST_ENTRIES:,} entries in the coming year. Export a calendar of sales.")
    return entries


def _entry(found: Any, zone: tzinfo, repeats: bool) -> Entry:
    def day(value: date) -> date:
        if isinstance(value, datetime):
            return (value.astimezone(zone) if value.tzinfo else value).date()
        return value

    start, end = found["DTSTART"].dt, found["DTEND"].dt
    # The end is the first moment that is no longer part of it.
    last = day(end - (timedelta(seconds=1) if isinstance(end, datetime) else timedelta(days=1)))
    name = words.one_line(str(found.get("SUMMARY", "")))[:LONGEST_NAME] or "Untitled"
    uid = words.one_line(str(found.get("UID") or f"{name} {start}"))[:300]
    occurrence = f" {day(found['RECURRENCE-ID'].dt)}" if repeats else ""
    return Entry(uid + occurrence, name, day(start), max(last, day(start)))
