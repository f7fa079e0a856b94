"""The calendar, an event's timeline, and the rehearsal clock."""

import calendar
from dataclasses import replace
from datetime import date
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import events as actions
from tminus.actions import rehearsals, sales
from tminus.actions.clock import advance_clock
from tminus.db import catalogue, events
from tminus.domain.catalogue import Supplier
from tminus.domain.occasions import occasions
from tminus.domain.store import read_day
from tminus.domain.timetable import DAY, Step, Timetable
from tminus.tools.views import STEP_TITLES, get_chain
from tminus.web.access import COPY_COOKIE, Visit, needs
from tminus.web.forms import Text, after
from tminus.web.render import PAGE, done, page
from tminus.web.sessions import start_session

router = APIRouter()


@router.get("/calendar")
def month_page(visit: Visit, month: str = "", name: str = "", start: str = "", end: str = "") -> Response:
    with visit.read() as tx:
        first = read_day(f"{month}-01", "The month") if month else tx.today.replace(day=1)
        weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
        settings, marks = tx.store.settings, dict[date, list[tuple[str, str, str]]]()
        suppliers: dict[tuple[object, ...], list[Supplier]] = {}
        # The slowest supplier's order can come a year before its event.
        for event in events.between(tx, weeks[0][0] - settings.review_days * DAY, weeks[-1][-1] + 400 * DAY, 200):
            if event.status != "planned":
                continue
            for offset in range((event.last_day - event.first_day).days + 1):
                marks.setdefault(event.first_day + offset * DAY, []).append((event.id, "sale", event.name))
            timetable = Timetable(event, tx.store)
            steps = [(step, timetable.time_of(step)) for step in get_args(Step) if step not in ("check", "sale")]
            # Finding an event's suppliers reads the whole catalogue, so events with the same products share it.
            if (scope := (event.tag, event.clearance, *event.skus)) not in suppliers:
                suppliers[scope] = catalogue.suppliers_for(tx, event)
            steps += [("stock", early.at) for early in timetable.rounds(suppliers[scope])[:-1]]
            for step, at in steps:
                mark = (event.id, "step", f"{STEP_TITLES[step]}: {event.name}")
                marks.setdefault(tx.store.day_of(at), []).append(mark)
        listed = events.between(tx, min(first, tx.today), most=4 * PAGE)
        taken = [each for each in listed if each.status == "planned"]
        ideas = [
            each
            for each in occasions(tx.store.country, tx.today)
            if not any(event.first_day <= each.last_day and each.first_day <= event.last_day for event in taken)
        ]
        typed = {"name": name, "start": start, "end": end}
        return page(
            visit, tx, "calendar", first=first, weeks=weeks, marks=marks, events=listed, ideas=ideas, typed=typed
        )


@router.post("/events")
@needs("decide")
def add(
    visit: Visit,
    name: Text = "",
    start: Text = "",
    end: Text = "",
    discount: Text = "",
    tag: Text = "",
    reminder: Text = "",
    clearance: Text = "",
) -> Response:
    event = actions.add_event(visit.app, visit.who, name, start, end, discount, tag, bool(reminder), bool(clearance))
    return done(visit.request, f"/events/{event.id}", f"Added {event.name}.")


@router.get("/events/{event_id}")
def timeline(visit: Visit, event_id: str) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "event", chain=get_chain(tx, event_id))


@router.post("/events/{event_id}/pick")
@needs("decide")
def pick(visit: Visit, event_id: str, discount: Text = "", tag: Text = "") -> Response:
    event = actions.pick_event(visit.app, visit.who, event_id, discount, tag)
    return done(visit.request, f"/events/{event.id}", f"Added {event.name}.")


@router.post("/events/{event_id}/move")
@needs("decide")
def move(visit: Visit, event_id: str, start: Text = "", end: Text = "") -> Response:
    event = actions.move_event(visit.app, visit.who, event_id, start, end)
    return done(visit.request, f"/events/{event.id}", f"{event.name} is on {event.dates}.")


@router.post("/events/{event_id}/cancel")
@needs("decide")
def cancel(visit: Visit, event_id: str) -> Response:
    event = actions.cancel_event(visit.app, visit.who, event_id)
    return done(visit.request, f"/events/{event.id}", f"Cancelled {event.name}.")


@router.post("/events/{event_id}/end-sale")
@needs("decide")
def end_sale(visit: Visit, event_id: str) -> Response:
    return after(visit, sales.end_sale(visit.app, visit.who, event_id), None)


@router.post("/events/{event_id}/code")
@needs("decide")
def set_code(visit: Visit, event_id: str, code: Text = "", percent: Text = "") -> Response:
    return after(visit, sales.set_code(visit.app, visit.who, event_id, code, percent), None)


@router.post("/events/{event_id}/remind")
@needs("propose")
def remind(visit: Visit, event_id: str) -> Response:
    return after(visit, sales.draft_reminder(visit.app, visit.who, event_id))


@router.post("/events/{event_id}/rehearse")
@needs("decide")
def rehearse(visit: Visit, event_id: str) -> Response:
    played = rehearsals.rehearse(visit.app, visit.who, event_id)
    response = done(visit.request, f"/events/{played.event_id}", "This is how it would go if you approved everything.")
    on_copy = replace(visit.who, store_id=played.store_id, person=visit.name)
    return response if visit.by_token else start_session(visit.request, on_copy, response, COPY_COOKIE)


@router.post("/clock")
@needs("decide")
def advance(visit: Visit, to: Text = "") -> Response:
    stopped_for = advance_clock(visit.app, visit.who, to).stopped_for
    if stopped_for:
        return done(visit.request, "/", f"The clock stopped for a {stopped_for}.")
    return done(visit.request, None, "The clock has moved on.")
