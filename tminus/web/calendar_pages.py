"""The calendar, an event's timeline, and the rehearsal clock."""

import calendar
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import events as actions
from tminus.actions import rehearsals, sales
from tminus.actions.clock import advance_clock
from tminus.db import events
from tminus.db.artifacts import Artifact
from tminus.domain.occasions import occasions
from tminus.domain.store import read_day
from tminus.domain.timetable import DAY
from tminus.tools.views import get_chain
from tminus.web.access import COPY_COOKIE, Visit, needs
from tminus.web.forms import Skip, Text, after
from tminus.web.month import marks_of
from tminus.web.render import PAGE, done, page
from tminus.web.sessions import start_session

router = APIRouter()
MOST_EVENTS = 200


@router.get("/calendar")
def month_page(
    visit: Visit, month: str = "", skip: Skip = 0, name: str = "", start: str = "", end: str = ""
) -> Response:
    with visit.read() as tx:
        first = read_day(f"{month}-01", "The month") if month else tx.today.replace(day=1)
        weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
        near = events.between(tx, weeks[0][0] - tx.store.settings.review_days * DAY, most=MOST_EVENTS)
        planned = [each for each in near if each.status == "planned"]
        ideas = [
            each
            for each in occasions(tx.store.country, max(tx.today, first - DAY))
            if not any(event.first_day <= each.last_day and each.first_day <= event.last_day for event in planned)
        ]
        listed = [each for each in near if each.last_day >= first][skip : skip + PAGE + 1]
        marks = marks_of(tx, planned, weeks[0][0], weeks[-1][-1])
        typed = {"name": name, "start": start, "end": end}
        grid = {"first": first, "weeks": weeks, "marks": marks}
        return page(visit, tx, "calendar", events=listed, skip=skip, ideas=ideas, typed=typed, **grid)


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
        return page(visit, tx, "event", chain=get_chain(tx, event_id), told_apart=_told_apart)


def _told_apart(files: list[Artifact]) -> Iterator[tuple[int, str]]:
    """Each draft's files have the names of the draft before."""
    alike, seen = Counter(each.name for each in files), Counter[str]()
    for each in files:
        seen[each.name] += 1
        nth, of = seen[each.name], alike[each.name]
        yield each.id, each.name if of == 1 else f"{each.name} ({nth} of {of}{', newest' if nth == of else ''})"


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
