"""The outbox. A message is what is said, and a mail is one copy of it for one address."""

from dataclasses import dataclass
from datetime import datetime

from psycopg.types.json import Jsonb

from tminus.db.database import Tx
from tminus.domain.letter import Letter, Outcome
from tminus.domain.refusal import NotFound


@dataclass(frozen=True)
class Message:
    id: int
    kind: str
    event_id: str | None
    proposal_id: str | None
    subject: str
    created_at: datetime
    useless_after: datetime | None
    tally: dict[str, int]


@dataclass(frozen=True)
class Mail:
    address: str
    status: str
    detail: str | None


@dataclass(frozen=True)
class Recipient:
    address: str
    unsubscribe_path: str | None


_MESSAGES = "SELECT id, kind, event_id, proposal_id, subject, created_at, useless_after, tally FROM messages"


def write(
    tx: Tx,
    kind: str,
    letter: Letter,
    event_id: str | None = None,
    proposal_id: str | None = None,
    useless_after: datetime | None = None,
) -> int:
    """Stores a message. It goes nowhere until it is addressed."""
    return int(
        tx.value(
            """INSERT INTO messages
                   (kind, event_id, proposal_id, subject, text, html, attachments, created_at, useless_after)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING id""",
            [
                *(kind, event_id, proposal_id, letter.subject, letter.text, letter.html),
                *(Jsonb(letter.attachments), tx.now, useless_after),
            ],
        )
    )


def address_to(tx: Tx, message_id: int, address: str) -> None:
    _addressed(
        tx,
        message_id,
        tx.run("INSERT INTO mails (message_id, address) VALUES (%s, %s)", [message_id, address]),
    )


def address_to_audience(tx: Tx, message_id: int, audience_id: int) -> None:
    queued = tx.run(
        """INSERT INTO mails (message_id, address, customer_id)
           SELECT %s, email, c.id FROM (SELECT unnest(customer_ids) AS id FROM audiences WHERE id = %s) members
           JOIN customers c USING (id) ORDER BY email""",
        [message_id, audience_id],
    )
    _addressed(tx, message_id, queued)


def _addressed(tx: Tx, message_id: int, queued: int) -> None:
    sql = "UPDATE messages SET due_at = %s, tally = %s WHERE id = %s"
    tx.run(sql, [tx.now, Jsonb({"queued": queued}), message_id])


def get(tx: Tx, message_id: int) -> Message:
    message = tx.first(Message, f"{_MESSAGES} WHERE id = %s", [message_id])
    if message is None:
        raise NotFound(f"No message has the id {message_id}. `tminus mail` lists them.")
    return message


def letter(tx: Tx, message_id: int) -> Letter:
    return tx.all(Letter, "SELECT subject, text, html, attachments FROM messages WHERE id = %s", [message_id])[0]


def latest(tx: Tx, before: int | None, most: int) -> list[Message]:
    sql = f"{_MESSAGES} WHERE tally <> '{{}}' AND id < coalesce(%s::bigint, 1::bigint << 62) ORDER BY id DESC LIMIT %s"
    return tx.all(Message, sql, [before, most])


def of_event(tx: Tx, event_id: str) -> list[Message]:
    return tx.all(Message, f"{_MESSAGES} WHERE event_id = %s AND tally <> '{{}}' ORDER BY id", [event_id])


def of_proposal(tx: Tx, proposal_id: str) -> list[Message]:
    return tx.all(Message, f"{_MESSAGES} WHERE proposal_id = %s ORDER BY id", [proposal_id])


def mails(tx: Tx, message_id: int, most: int, status: str | None = None) -> list[Mail]:
    return tx.all(
        Mail,
        """SELECT address, status, detail FROM mails WHERE message_id = %s AND status = coalesce(%s, status)
           ORDER BY address LIMIT %s""",
        [message_id, status, most],
    )


def next_due(tx: Tx) -> Message | None:
    """Campaigns last, so that an order never waits behind 50,000 mails."""
    return tx.first(Message, f"{_MESSAGES} WHERE due_at <= %s ORDER BY kind = 'campaign', id LIMIT 1", [tx.now])


def stop(tx: Tx, message_id: int) -> None:
    """What has not gone out by now never will."""
    sql = "UPDATE messages SET useless_after = %(now)s, due_at = %(now)s WHERE id = %(id)s AND tally ? 'queued'"
    tx.run(sql, {"now": tx.now, "id": message_id})


def queued(tx: Tx, message_id: int, after: str, most: int) -> list[str]:
    sql = "SELECT address FROM mails WHERE message_id = %s AND address > %s AND status = 'queued' ORDER BY 1 LIMIT %s"
    return tx.column(sql, [message_id, after, most])


def claim(tx: Tx, message_id: int, address: str) -> Recipient | None:
    """Marks a mail as on its way, unless its reader has unsubscribed or the message was stopped."""
    return tx.first(
        Recipient,
        """UPDATE mails m SET status = 'sending'
           WHERE message_id = %(message)s AND address = %(address)s AND status = 'queued'
             AND (customer_id IS NULL OR (SELECT consent = 'given' FROM customers WHERE id = m.customer_id))
             AND (SELECT useless_after IS NULL OR useless_after > %(now)s FROM messages WHERE id = %(message)s)
           RETURNING address, (SELECT concat_ws('/', '/unsubscribe', store_id, id, unsubscribe_token)
                               FROM customers WHERE id = m.customer_id) AS unsubscribe_path""",
        {"message": message_id, "address": address, "now": tx.now},
    )


def record(tx: Tx, message_id: int, address: str, outcome: Outcome) -> None:
    sql = "UPDATE mails SET status = %s, detail = %s WHERE message_id = %s AND address = %s"
    tx.run(sql, [outcome.status, outcome.detail, message_id, address])


def settle(tx: Tx, message_id: int, old_status: str, outcome: Outcome) -> None:
    sql = "UPDATE mails SET status = %s, detail = %s WHERE message_id = %s AND status = %s"
    tx.run(sql, [outcome.status, outcome.detail, message_id, old_status])


def skip_unsubscribed(tx: Tx, message_id: int) -> None:
    tx.run(
        """UPDATE mails m SET status = 'skipped', detail = 'Unsubscribed' FROM customers c
           WHERE message_id = %s AND status = 'queued' AND c.consent <> 'given' AND m.address = c.email
             AND m.customer_id = c.id""",
        [message_id],
    )


def recount(tx: Tx, message_id: int) -> dict[str, int]:
    tally = dict(tx.rows("SELECT status, count(*) FROM mails WHERE message_id = %s GROUP BY 1", [message_id]))
    tx.run("UPDATE messages SET tally = %s WHERE id = %s", [Jsonb(tally), message_id])
    return tally


def count_progress(tx: Tx, message_id: int, first: str, last: str) -> None:
    """Counts one batch for the pages, without reading every mail. `recount` makes it exact at the end."""
    tx.run(
        """UPDATE messages SET tally = tally || jsonb_build_object(
               'sent', coalesce((tally->'sent')::integer, 0) + sent,
               'queued', greatest((tally->'queued')::integer - sent, 0))
           FROM (SELECT count(*) AS sent FROM mails
                 WHERE message_id = %(id)s AND address BETWEEN %(first)s AND %(last)s AND status = 'sent') batch
           WHERE id = %(id)s""",
        {"id": message_id, "first": first, "last": last},
    )
