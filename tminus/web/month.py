"""What a month of the calendar shows: each event's days, and the steps that lead up to it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from tminus.db import catalogue
from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.timetable import DAY, Step, Timetable
from tminus.tools.views import STEP_TITLES

_SHOWN: tuple[Step, ...] = ("stock", "pricing", "campaign", "review")
_A_YEAR = 400 * DAY


class Mark(NamedTuple):
    event: Event
    step: Step

    @property
    def text(self) -> str:
        return self.event.name if self.step == "sale" else f"{STEP_TITLES[self.step]}: {self.event.name}"


def marks_of(tx: Tx, planned: list[Event], first: date, last: date) -> dict[date, list[Mark]]:
    """Each day's sales come before its steps."""
    found: dict[date, list[Mark]] = defaultdict(list)
    for event in planned:
        for offset in range((max(event.first_day, first) - first).days, (min(event.last_day, last) - first).days + 1):
            found[first + offset * DAY].append(Mark(event, "sale"))
    timetables = [Timetable(event, tx.store) for event in planned]
    # The slowest supplier's order can come a year before its event.
    for event, day in _early_orders(tx, [each for each in timetables if first < each.day_of("stock") < last + _A_YEAR]):
        found[day].append(Mark(event, "stock"))
    for timetable in timetables:
        for step in _SHOWN:
            found[timetable.day_of(step)].append(Mark(timetable.event, step))
    return found


def _early_orders(tx: Tx, timetables: list[Timetable]) -> Iterator[tuple[Event, date]]:
    """Finding an event's suppliers may read the whole catalogue, so only the slow ones are looked for."""
    everyone = catalogue.suppliers(tx)
    days: dict[tuple[object, ...], list[date]] = {}
    for timetable in timetables:
        event = timetable.event
        if (alike := (event.first_day, event.clearance, event.tag, *event.skus)) not in days:
            slow = catalogue.suppliers_for(tx, event, among=timetable.too_slow(everyone))
            days[alike] = [tx.store.day_of(early.at) for early in timetable.rounds(slow)[:-1]]
        yield from ((event, day) for day in days[alike])
