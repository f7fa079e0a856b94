"""One message a day: what waits, what is wrong, what was done and what comes. A quiet day gets none."""

from collections.abc import Sequence

from tminus.app import App
from tminus.db import digests, events, proposals
from tminus.db.audit import Entry
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.timetable import DAY
from tminus.scheduler.reminders import listed
from tminus.tools.status import get_status
from tminus.tools.tell import tell_owner

_MOST_DONE = 20


def send_digest(app: App, store_id: int) -> bool:
    with app.db.write(store_id) as tx:
        happened = digests.claim(tx)
        if happened is not None:
            _write(tx, happened)
    return happened is not None


def _write(tx: Tx, happened: Sequence[Entry]) -> None:
    status, waiting = get_status(tx), proposals.inbox(tx)
    wrong = [
        *(["The store is stopped: nothing goes out until you resume."] if status.stopped else []),
        *(f"{each.what} is held. {each.doubt or ''}" for each in status.held),
        *(f"{each.what} has failed: {each.cause}" for each in status.failing),
        *(each.text for each in status.worries if each.part != "worker"),
        *([f"Prices or stock counts are due on {status.upload.platform}."] if status.upload else []),
    ]
    done = [each.text for each in happened[:_MOST_DONE]]
    if len(happened) > _MOST_DONE:
        done.append(f"and {len(happened) - _MOST_DONE:,} more, in the audit log")
    if not (waiting or wrong or done):
        return
    coming = [f"{each.name}, {each.dates}" for each in events.planned(tx, tx.today, tx.today + 14 * DAY)]
    parts = {
        "Needs a look": _bullets(wrong),
        "Waiting for you": listed(tx, waiting),
        "Since the last digest": _bullets(done),
        "Coming up": _bullets(coming),
    }
    needs = [words.count(len(waiting), "decision")] * bool(waiting) + [words.count(len(wrong), "problem")] * bool(wrong)
    subject = f"{words.day(tx.today)}, {' and '.join(needs) or 'nothing needs you'}"
    tell_owner(tx, "digest", subject, "\n\n".join(f"{title}:\n\n{text}" for title, text in parts.items() if text))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"* {line.strip()}" for line in lines)
