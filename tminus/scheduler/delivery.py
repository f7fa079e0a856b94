"""Sending what was approved. A mail is marked as on its way before it leaves, so a crash can never repeat it."""

from dataclasses import replace

from tminus.app import App
from tminus.db import audit, due, mail, orders, sending, stop
from tminus.db.audit import About
from tminus.db.database import Lock, Tx
from tminus.db.mail import Message
from tminus.domain.letter import Outcome, describe_tally
from tminus.domain.refusal import Refusal
from tminus.scheduler.attempts import record_failure
from tminus.scheduler.campaigns import check_again
from tminus.scheduler.sender import Sender
from tminus.tools.tell import notify

_HEADWAY = 10
"""A connection that carried this many mails before it ended has not failed."""
_STEPS = {"purchase_order": "stock", "cancellation": "stock", "campaign": "sale"}


def capture_next(app: App, store_id: int) -> bool:
    """A rehearsal's delivery: nothing leaves, and the mail can be read in the outbox."""
    with app.db.write(store_id) as tx:
        tx.lock(Lock.WRITES)
        message_id = due.claim(tx, "messages")
        if message_id is not None and not stop.holds(tx, "messages", message_id):
            message = mail.get(tx, message_id)
            _skip_unwanted(tx, message)
            sending.settle(tx, message.id, "queued", Outcome("sent"))
            _finish(tx, message)
    return message_id is not None


def send_due(app: App, store_id: int) -> None:
    """One sender per store at a time. If another is at work, it will get to everything."""
    checked: set[int] = set()
    with app.db.holding(Lock.MAIL, store_id) as conn:
        while conn is not None and not app.stopping.is_set():
            with app.db.begin(conn, store_id) as tx:
                message = mail.next_due(tx)
                if message is None:
                    return
                if stop.holds(tx, "messages", message.id):
                    checked.discard(message.id)
                    continue
                # We hold the lock, so whoever marked these is dead, and may or may not have got them out.
                sending.settle(
                    tx, message.id, "sending", Outcome("unknown", "T-Minus stopped while it was on its way.")
                )
                if message.id not in checked:
                    checked.add(message.id)
                    check_again(tx, message.id)
                if message.kind == "purchase_order":
                    sending.address_to_supplier(tx, message.id)
                _skip_unwanted(tx, message)
                before = mail.recount(tx, message.id)
            with app.db.session(conn, tx) as session:
                failure = _send(app, session, message, before["queued"]) if before.get("queued") else None
            with app.db.begin(conn, store_id) as tx:
                _skip_unwanted(tx, message)
                if message.kind == "purchase_order":
                    # Stock depends on it, so a refusal is stuck work: mend the supplier's address, and retry.
                    failure = sending.queue_refused_again(tx, message.id) or failure
                if _finish(tx, message) or failure is None:
                    continue
                if mail.get(tx, message.id).tally.get("sent", 0) - before.get("sent", 0) >= _HEADWAY:
                    # Providers end a connection after so many mails, which is no failure: connect again.
                    due.mended(tx, "messages", message.id)
                else:
                    record_failure(tx, "messages", message.id, Refusal(failure))


def _send(app: App, tx: Tx, message: Message, queued: int) -> str | None:
    def give_way() -> bool:
        """To an order or a reminder, and to a press of Stop."""
        now = replace(tx, now=app.db.clock())
        first, stop_at = mail.next_due(now), mail.get(now, message.id).useless_after
        urgent = first is not None and first.kind != "campaign" and first.id != message.id
        return urgent or bool(stop_at and stop_at <= now.now) or stop.is_stopped(now)

    try:
        return Sender(app, tx, message, give_way).send(queued)
    except Refusal as refusal:
        return str(refusal)
    except OSError as error:
        return f"The mail server failed: {error}"


def _skip_unwanted(tx: Tx, message: Message) -> None:
    useless_after = mail.get(tx, message.id).useless_after
    if useless_after and useless_after <= tx.now:
        sending.settle(
            tx, message.id, "queued", Outcome("skipped", "It was stopped, or its event was over, moved or cancelled.")
        )
    if message.kind == "campaign":
        sending.skip_opted_out(tx, message.id)


def _finish(tx: Tx, message: Message) -> bool:
    """False while any of its mails is still to go."""
    tally = mail.recount(tx, message.id)
    if tally.get("sent") and tally.get("refused"):
        sending.suppress_refused(tx, message.id)
    if tally.get("queued"):
        return False
    due.done(tx, "messages", message.id)
    if message.kind == "purchase_order" and message.proposal_id and tally.get("sent"):
        orders.mark_sent(tx, message.proposal_id)
    about = About(message.event_id, _STEPS.get(message.kind), message.proposal_id)
    text = f'{"Captured" if tx.store.rehearsal else "Mailed"} "{message.subject}": {describe_tally(tally)}.'
    if tally.get("unknown") and message.kind == "purchase_order":
        text = f'"{message.subject}" may not have arrived. Ask the supplier, and if not, send its PDF from Orders.'
        notify(tx, "mailed", text, about, subject="an order may not have arrived")
    elif tally.get("unknown") or tally.get("refused"):
        notify(
            tx,
            "mailed",
            f"{text} The outbox lists those that failed. They are not sent again.",
            about,
            subject=None,
        )
    elif message.proposal_id:
        audit.record(tx, "mailed", text, about)
    return True
