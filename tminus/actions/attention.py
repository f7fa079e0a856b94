"""Where word from T-Minus reaches the merchant: chats, and a calendar of deadlines."""

from datetime import timedelta

from tminus.app import App
from tminus.connectors.network import Network
from tminus.db import audit, digests, events, feeds, proposals, services
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.timetable import DAY
from tminus.tools.tell import link_to

MOST_CHATS = 5
_WARNING = timedelta(hours=2)


def connect_chat(app: App, who: Visitor, url: str) -> str:
    """It is kept only once a first message has gone."""
    from tminus.connectors.chat import say

    url = words.one_line(url)
    with app.db.read(who.store_id) as tx:
        if tx.store.rehearsal:
            raise Refusal("Nothing leaves a rehearsal, so it takes no chat. Its messages are in the outbox.")
        others = [services.values(tx, each)["url"] for each in services.every(tx) if each.kind == "chat"]
    if url in others:
        raise Conflict("This chat is connected already.")
    if len(others) >= MOST_CHATS or len(url) > 2000:
        raise Refusal(f"A store may have {MOST_CHATS} chats, each with an address of up to 2,000 characters.")
    text = "New decisions, near deadlines, stuck work and the daily digest will come here."
    name = say(url, Network(app.config.allow_private), f"{tx.store.name}: T-Minus is connected", text)
    with app.db.write(who.store_id) as tx:
        services.save(tx, "chat", f"the {name} chat", {"url": url})
        digests.schedule(tx, tx.store.settings)
        audit.record(tx, "connected", f"Connected a {name} chat.", actor=who.person)
    return f"Connected. A first message is in your {name} chat."


def set_feed(app: App, who: Visitor, on: bool) -> str:
    """Either way, the address that it had works no more."""
    text = "The calendar of deadlines has a new address." if on else "The calendar of deadlines is off."
    with app.db.write(who.store_id) as tx:
        (feeds.renew if on else feeds.revoke)(tx)
        audit.record(tx, "connected" if on else "disconnected", text, actor=who.person)
    return text


def feed_address(tx: Tx, otherwise: str) -> str | None:
    path = feeds.path(tx)
    return path and f"{tx.public_url or otherwise.rstrip('/')}{path}"


def read_feed(app: App, secret: str) -> bytes:
    store_id = feeds.store_of(app.db, secret)
    if store_id is None:
        raise NotFound("This calendar's address has been changed or switched off.")
    with app.db.read(store_id) as tx:
        return _calendar(tx)


def _calendar(tx: Tx) -> bytes:
    from icalendar import Alarm, Calendar, Event

    def entry(uid: str, path: str, **values: object) -> Event:
        made = Event()
        values |= {"uid": f"{uid}.{tx.store.id}@tminus", "dtstamp": tx.now, "transp": "TRANSPARENT"}
        if link := link_to(tx, path):
            values |= {"url": link, "description": f"{values.get('description', '')}\n{link}".strip()}
        for name, value in values.items():
            made.add(name, value)
        calendar.add_component(made)
        return made

    calendar = Calendar()
    heading = {"version": "2.0", "prodid": "-//T-Minus//Deadlines//EN", "x-published-ttl": "PT1H"}
    for name, value in (heading | {"x-wr-calname": f"{tx.store.name}: deadlines"}).items():
        calendar.add(name, value)
    for each in proposals.inbox(tx, 0, 500):
        title, alarm = f"Decide: {each.title}", Alarm()
        for name, part in {"action": "DISPLAY", "description": title, "trigger": -_WARNING}.items():
            alarm.add(name, part)
        times = {"dtstart": each.decide_by, "dtend": each.decide_by}
        entry(each.id, f"/proposals/{each.id}", summary=title, description=each.summary, **times).add_component(alarm)
    for event in events.planned(tx, tx.today - 30 * DAY):
        entry(event.id, f"/events/{event.id}", summary=event.name, dtstart=event.first_day, dtend=event.last_day + DAY)
    return bytes(calendar.to_ical())
