"""Working backward from an event: when each step runs, and how long there is to decide."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from tminus.domain.calendar import Event
from tminus.domain.catalogue import Supplier
from tminus.domain.store import Store

Step = Literal["stock", "pricing", "campaign", "check", "sale", "review"]

DAY = timedelta(days=1)
LEAST_TIME_TO_DECIDE = timedelta(hours=4)
ORDER_CUT_OFF_HOUR = 16
"""An order approved after this hour counts as placed on the next working day."""


def working_day(day: date, direction: timedelta = DAY) -> date:
    while day.weekday() >= 5:
        day += direction
    return day


def placed_on(now: datetime, store: Store) -> date:
    today = store.day_of(now)
    return working_day(today if now <= store.at(today, ORDER_CUT_OFF_HOUR) else today + DAY)


def arrival(now: datetime, lead_days: int, store: Store) -> date:
    return placed_on(now, store) + lead_days * DAY


def next_restock(after: datetime, store: Store, weeks: int = 1) -> datetime:
    """The Monday that many weeks on from the week of `after`."""
    today = store.day_of(after)
    return store.at(today + (7 * weeks - today.weekday()) * DAY, store.settings.step_hour)


def everyday_deadline(now: datetime, store: Store) -> datetime:
    """For a proposal that belongs to no event: Friday's cut-off, if it is drafted on a Monday."""
    return store.at(store.day_of(now) + 4 * DAY, ORDER_CUT_OFF_HOUR)


def reminder_time(now: datetime, decide_by: datetime) -> datetime:
    return decide_by - min(DAY, (decide_by - now) / 2)


@dataclass(frozen=True)
class Round:
    """The suppliers whose orders are drafted together."""

    at: datetime
    suppliers: list[Supplier]


@dataclass(frozen=True)
class Timetable:
    event: Event
    store: Store

    def day_of(self, step: Step) -> date:
        settings, event = self.store.settings, self.event
        if step == "review":
            return event.last_day + settings.review_days * DAY
        before = {"stock": settings.stock_days, "pricing": settings.pricing_days, "campaign": settings.campaign_days}
        return event.first_day - {**before, "check": 1, "sale": 0}[step] * DAY

    def time_of(self, step: Step) -> datetime:
        return self.store.at(self.day_of(step), 0 if step == "sale" else self.store.settings.step_hour)

    @property
    def mail_at(self) -> datetime:
        return self.store.at(self.event.first_day, self.store.settings.mail_hour)

    def order_by(self, supplier: Supplier) -> datetime:
        """The last moment to approve an order that is to be on the shelf the day before the event."""
        return self.store.at(self._order_day(supplier), ORDER_CUT_OFF_HOUR)

    def _order_day(self, supplier: Supplier) -> date:
        return working_day(self.event.first_day - (supplier.lead_days(self.store.settings) + 1) * DAY, -DAY)

    def _draft_by(self, supplier: Supplier) -> date:
        return self._order_day(supplier) - self.store.settings.decision_days * DAY

    def too_slow(self, suppliers: Iterable[Supplier]) -> list[Supplier]:
        """Those who cannot wait for the usual stock step."""
        usual = self.day_of("stock")
        return [each for each in suppliers if self._draft_by(each) < usual]

    def cover_until(self, supplier: Supplier) -> date:
        """The day before an order placed right after the event could arrive."""
        next_delivery = working_day(self.event.last_day + DAY) + supplier.lead_days(self.store.settings) * DAY
        return next_delivery - DAY

    def rounds(self, suppliers: Iterable[Supplier]) -> list[Round]:
        """Earliest first. The last is the usual stock step; slow suppliers get rounds before it.

        Rounds lie `decision_days` apart or more, since each must be decided before the next begins.
        """
        settings = self.store.settings
        to_decide = settings.decision_days * DAY
        by_day: dict[date, list[Supplier]] = {self.day_of("stock"): []}
        for supplier in sorted(suppliers, key=self._order_day, reverse=True):
            needed = self._draft_by(supplier)
            early_enough = [day for day in by_day if day <= needed]
            day = max(early_enough, default=min(needed, min(by_day) - to_decide))
            by_day.setdefault(day, []).append(supplier)
        return [Round(self.store.at(day, settings.step_hour), by_day[day]) for day in sorted(by_day)]

    def deadline(self, now: datetime, next_step_at: datetime, steps_left: int = 1) -> datetime:
        """The next step's time. When that is overdue too, the steps left share the time before the event."""
        if next_step_at - now >= LEAST_TIME_TO_DECIDE:
            return next_step_at
        limit = self.event.starts_at(self.store)
        if limit - now < LEAST_TIME_TO_DECIDE:
            limit = min(self.event.ends_at(self.store), now + DAY)
        share = (limit - now) / steps_left
        whole_minutes = share - share % timedelta(minutes=1)
        return now + (whole_minutes or share)
