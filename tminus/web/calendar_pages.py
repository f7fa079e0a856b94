"""The calendar, an event's timeline, and the rehearsal clock."""

import calendar
from datetime import date
from typing import Annotated, get_args

from fastapi import APIRouter, Form
from fastapi.responses import Response

from tminus.actions import events as actions
from tminus.actions.clock import advance_clock
from tminus.db import events
from tminus.domain.store import read_day
from tminus.domain.timetable import DAY, Step, Timetable
from tminus.tools.views import STEP_TITLES, get_chain
from tminus.web.access import Visit
from tminus.web.render import PAGE, done, page

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/calendar")
def month_page(visit: Visit, month: str = "") -> Response:
    with visit.read() as tx:
        first = read_day(f"{month}-01", "The month") if month else tx.today.replace(day=1)
        weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
        settings, marks = tx.store.settings, dict[date, list[tuple[str, str, str]]]()
        for event in events.between(
            tx, weeks[0][0] - settings.review_days * DAY, weeks[-1][-1] + settings.stock_days * DAY, 200
        ):
            if event.status != "planned":
                continue
            for offset in range((event.last_day - event.first_day).days + 1):
                marks.setdefault(event.first_day + offset * DAY, []).append((event.id, "sale", event.name))
            for step in (step for step in get_args(Step) if step != "sale"):
                day = tx.store.day_of(Timetable(event, tx.store).time_of(step))
                marks.setdefault(day, []).append((event.id, "step", f"{STEP_TITLES[step]}: {event.name}"))
        listed = events.between(tx, min(first, tx.today), most=4 * PAGE)
        return page(visit, tx, "calendar", first=first, weeks=weeks, marks=marks, events=listed)


@router.post("/events")
def add(
    visit: Visit, name: Text = "", start: Text = "", end: Text = "", discount: Text = "", tag: Text = ""
) -> Response:
    event = actions.add_event(visit.app, visit.who, name, start, end, discount, tag)
    return done(visit.request, f"/events/{event.id}", f"Added {event.name}.")


@router.get("/events/{event_id}")
def timeline(visit: Visit, event_id: str) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "event", chain=get_chain(tx, event_id))


@router.post("/events/{event_id}/pick")
def pick(visit: Visit, event_id: str, discount: Text = "", tag: Text = "") -> Response:
    event = actions.pick_event(visit.app, visit.who, event_id, discount, tag)
    return done(visit.request, f"/events/{event.id}", f"Added {event.name}.")


@router.post("/events/{event_id}/move")
def move(visit: Visit, event_id: str, start: Text = "", end: Text = "") -> Response:
    event = actions.move_event(visit.app, visit.who, event_id, start, end)
    return done(visit.request, f"/events/{event.id}", f"{event.name} is on {event.dates}.")


@router.post("/events/{event_id}/cancel")
def cancel(visit: Visit, event_id: str) -> Response:
    event = actions.cancel_event(visit.app, visit.who, event_id)
    return done(visit.request, f"/events/{event.id}", f"Cancelled {event.name}.")


@router.post("/clock")
def advance(visit: Visit, to: Text = "") -> Response:
    stopped_for = advance_clock(visit.app, visit.who, to).stopped_for
    if stopped_for:
        return done(visit.request, "/", f"The clock stopped for a {stopped_for}.")
    return done(visit.request, None, "The clock has moved on.")
