"""The outbox. A message is what is said, and a mail is one copy of it for one address."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from psycopg.types.json import Jsonb

from tminus.db.database import Tx
from tminus.domain.letter import Letter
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


HAD_IT = """SELECT address FROM mails WHERE status IN ('sent', 'sending', 'unknown') AND message_id = ANY(ARRAY(
                SELECT message_id FROM campaigns WHERE event_id = %(event)s AND purpose = %(purpose)s))"""
"""Those whom an earlier version of this mail reached before it was stopped."""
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
    tx.run("INSERT INTO mails (message_id, address) VALUES (%s, %s)", [message_id, address])
    _addressed(tx, message_id)


def address_to_audience(tx: Tx, message_id: int, audience_id: int, event_id: str, purpose: str) -> int:
    """Returns how many are skipped for having had another campaign lately."""
    gap = tx.store.settings.mail_gap_hours
    tx.run(
        f"""INSERT INTO mails (message_id, address, customer_id, status, detail)
           SELECT %(message)s, email, c.id, CASE WHEN lately.address IS NULL THEN 'queued' ELSE 'skipped' END,
                  CASE WHEN lately.address IS NOT NULL THEN %(why)s END
           FROM (SELECT unnest(customer_ids) AS id FROM audiences WHERE id = %(audience)s) members
           JOIN customers c USING (id) LEFT JOIN (
               SELECT DISTINCT address FROM mails WHERE status NOT IN ('skipped', 'refused') AND message_id = ANY(ARRAY(
                   SELECT id FROM messages WHERE kind = 'campaign'
                   AND NOT (tally ? 'queued' AND useless_after <= %(now)s)
                   AND (active_at > %(since)s OR due_at IS NOT NULL)))
               UNION {HAD_IT}
           ) lately ON lately.address = email ORDER BY email""",
        {
            "message": message_id,
            "audience": audience_id,
            "event": event_id,
            "now": tx.now,
            "purpose": purpose,
            "since": tx.now - timedelta(hours=gap),
            "why": f"Had another campaign within {gap} hours",
        },
    )
    return _addressed(tx, message_id).get("skipped", 0)


def _addressed(tx: Tx, message_id: int) -> dict[str, int]:
    tx.run("UPDATE messages SET due_at = %s WHERE id = %s", [tx.now, message_id])
    return recount(tx, message_id)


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


def of_proposal(tx: Tx, proposal_id: str | None) -> list[Message]:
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


def stop(tx: Tx, message_id: int) -> bool:
    """What has not gone out by now never will. False if all of it has."""
    sql = "UPDATE messages SET useless_after = %(now)s, due_at = %(now)s WHERE id = %(id)s AND tally ? 'queued'"
    return bool(tx.run(sql, {"now": tx.now, "id": message_id}))


def recount(tx: Tx, message_id: int) -> dict[str, int]:
    tally = dict(tx.rows("SELECT status, count(*) FROM mails WHERE message_id = %s GROUP BY 1", [message_id]))
    tx.run("UPDATE messages SET tally = %s, active_at = %s WHERE id = %s", [Jsonb(tally), tx.now, message_id])
    return tally
