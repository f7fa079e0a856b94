"""Sending what was approved. A mail is marked as on its way before it leaves, so a crash can never repeat it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from email.headerregistry import Address
from functools import partial

from tminus.app import App
from tminus.connectors import smtp
from tminus.db import audit, due, mail, orders
from tminus.db.audit import About
from tminus.db.database import Lock, Tx
from tminus.db.mail import Message
from tminus.domain.letter import Outcome, describe_tally
from tminus.domain.refusal import Refusal
from tminus.scheduler.attempts import record_failure
from tminus.tools.tell import notify

BATCH = 200
_STEPS = {"purchase_order": "stock", "cancellation": "stock", "campaign": "sale"}

Begin = Callable[[], AbstractContextManager[Tx]]


def capture_next(app: App, store_id: int) -> bool:
    """A rehearsal's delivery: nothing leaves, and the mail can be read in the outbox."""
    with app.db.write(store_id) as tx:
        message_id = due.claim(tx, "messages")
        if message_id is not None:
            message = mail.get(tx, message_id)
            _skip_unwanted(tx, message)
            mail.settle(tx, message.id, "queued", Outcome("sent"))
            _finish(tx, message)
    return message_id is not None


def send_due(app: App, store_id: int) -> None:
    """One sender per store at a time. If another is at work, it will get to everything."""
    with app.db.holding(Lock.MAIL, store_id) as conn:
        if conn is not None:
            _send_due(app, partial(app.db.begin, conn, store_id), campaigns=True)


def _send_due(app: App, begin: Begin, campaigns: bool) -> None:
    while not app.stopping.is_set():
        with begin() as tx:
            message = mail.next_due(tx)
            if message is None or (message.kind == "campaign" and not campaigns):
                return
            # We hold the lock, so whoever marked these is dead, and may or may not have got them out.
            mail.settle(
                tx,
                message.id,
                "sending",
                Outcome("unknown", "T-Minus stopped while this mail was on its way."),
            )
            _skip_unwanted(tx, message)
            is_left = mail.recount(tx, message.id).get("queued")
        try:
            deferred = _send(app, begin, message) if is_left else None
            failure = Refusal(f"The mail server asks to try later: {deferred}") if deferred else None
        except (OSError, Refusal) as error:
            failure = error if isinstance(error, Refusal) else Refusal(f"The mail server failed: {error}")
        with begin() as tx:
            _skip_unwanted(tx, message)
            if not _finish(tx, message) and failure:
                record_failure(tx, "messages", message.id, failure)


def _send(app: App, begin: Begin, message: Message) -> str | None:
    """One pass over a message's queued mails. Returns the server's answer if it put any off."""
    with begin() as tx:
        store, letter = tx.store, mail.letter(tx, message.id)
    if app.config.smtp_url is None or store.settings.mail_from is None:
        raise Refusal("Mail needs TMINUS_SMTP_URL and the setting mail_from.")
    if message.kind == "campaign" and app.config.public_url is None:
        raise Refusal("A campaign needs TMINUS_PUBLIC_URL, for its unsubscribe link.")
    sender, deferred = Address(store.name, addr_spec=store.settings.mail_from), None
    with smtp.Connection(app.config.smtp_url) as connection:
        for address in _queue(app, begin, message):
            with begin() as tx:
                recipient = mail.claim(tx, message.id, address)
            if recipient is None:
                continue
            outcome = Outcome("queued")
            try:
                link = recipient.unsubscribe_path and app.config.link(recipient.unsubscribe_path)
                content = smtp.compose(letter, sender, address, tx.now, link)
                outcome = Outcome("unknown", "T-Minus was interrupted while this mail was on its way.")
                outcome = connection.send(sender.addr_spec, address, content)
            except OSError:
                outcome = Outcome("queued")
                raise
            finally:
                with begin() as tx:
                    mail.record(tx, message.id, address, outcome)
            if outcome.status == "queued":
                deferred = outcome.detail
            if not connection.is_open:
                raise ConnectionError("it closed the connection")
    return deferred


def _queue(app: App, begin: Begin, message: Message) -> Iterator[str]:
    last = ""
    while True:
        with begin() as tx:
            batch = mail.queued(tx, message.id, last, BATCH)
        for last in batch:
            if app.stopping.is_set():
                return
            yield last
        if len(batch) < BATCH:
            return
        with begin() as tx:
            mail.count_progress(tx, message.id, batch[0], last)
        if message.kind == "campaign":
            _send_due(app, begin, campaigns=False)


def _skip_unwanted(tx: Tx, message: Message) -> None:
    useless_after = mail.get(tx, message.id).useless_after
    if useless_after and useless_after <= tx.now:
        mail.settle(tx, message.id, "queued", Outcome("skipped", "The event was over, moved or cancelled."))
    if message.kind == "campaign":
        mail.skip_unsubscribed(tx, message.id)


def _finish(tx: Tx, message: Message) -> bool:
    """False while any of its mails is still to go."""
    tally = mail.recount(tx, message.id)
    if tally.get("queued"):
        return False
    due.done(tx, "messages", message.id)
    if message.kind == "purchase_order" and message.proposal_id and tally.get("sent"):
        orders.mark_sent(tx, message.proposal_id)
    about = About(message.event_id, _STEPS.get(message.kind), message.proposal_id)
    text = f'{"Captured" if tx.store.rehearsal else "Mailed"} "{message.subject}": {describe_tally(tally)}.'
    if tally.get("unknown") or tally.get("refused"):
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
