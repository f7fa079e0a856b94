"""Each mail's way from queued to its outcome."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx
from tminus.db.stop import STOPPED, TO_THE_TEAM
from tminus.domain.letter import Outcome


@dataclass(frozen=True, slots=True)
class Recipient:
    mail_id: int
    address: str
    name: str | None
    unsubscribe_path: str | None


def queued(tx: Tx, message_id: int) -> Iterator[int]:
    last = ""
    sql = "SELECT id, address, status FROM mails WHERE message_id = %s AND address > %s ORDER BY address LIMIT 1000"
    while batch := tx.rows(sql, [message_id, last]):
        yield from (mail_id for mail_id, _, status in batch if status == "queued")
        last = batch[-1][1]


def record_and_claim(
    tx: Tx, message_id: int, outcomes: Mapping[int, Outcome], mail_ids: Sequence[int], now: datetime
) -> list[Recipient]:
    """Marks the next mails as on their way, unless their reader has opted out or the message or store was stopped.

    It is one statement with the outcomes of the last, since a commit is most of what a mail costs.
    """
    rows = tx.rows(
        f"""WITH recorded AS (
               UPDATE mails SET status = (%(statuses)s::text[])[array_position(%(done)s::bigint[], id)],
                                detail = (%(details)s::text[])[array_position(%(done)s::bigint[], id)]
               WHERE id = ANY(%(done)s::bigint[])),
           claimed AS (
               UPDATE mails m SET status = 'sending' WHERE id = ANY(%(next)s::bigint[]) AND status = 'queued'
                 AND (customer_id IS NULL
                      OR (SELECT consent = 'given' AND suppressed IS NULL FROM customers WHERE id = m.customer_id))
                 AND (SELECT (useless_after IS NULL OR useless_after > %(now)s) AND ({TO_THE_TEAM} OR NOT {STOPPED})
                      FROM messages WHERE id = %(message)s)
               RETURNING id, address, customer_id)
           SELECT id, address, name, path FROM claimed LEFT JOIN LATERAL (
               SELECT name, concat_ws('/', '/unsubscribe', store_id, id, unsubscribe_token) AS path
               FROM customers WHERE id = customer_id LIMIT 1) reader ON true""",
        {
            "message": message_id,
            "done": _array(outcomes),
            "statuses": _array(outcome.status for outcome in outcomes.values()),
            "details": [outcome.detail for outcome in outcomes.values()],
            "next": _array(mail_ids),
            "now": now,
        },
    )
    return [Recipient(*row) for row in rows]


def _array(values: Iterable[int | str]) -> str:
    """Of numbers or plain words. Spelled out, it is quicker to send, and always the same type to the planner."""
    return "{" + ",".join(map(str, values)) + "}"


def settle(tx: Tx, message_id: int, old_status: str, outcome: Outcome) -> None:
    sql = "UPDATE mails SET status = %s, detail = %s WHERE message_id = %s AND status = %s"
    tx.run(sql, [outcome.status, outcome.detail, message_id, old_status])


def skip_opted_out(tx: Tx, message_id: int) -> None:
    tx.run(
        """UPDATE mails SET status = 'skipped', detail = 'Unsubscribed, or on the suppression list'
           WHERE message_id = %s AND status = 'queued' AND address = ANY(ARRAY(
               SELECT email FROM customers WHERE consent <> 'given' OR suppressed IS NOT NULL))""",
        [message_id],
    )


def suppress_refused(tx: Tx, message_id: int) -> None:
    """Those that do not exist. A 5.7 code is about the sender's standing, not the address."""
    tx.run(
        r"""UPDATE customers c SET suppressed = detail FROM mails
            WHERE message_id = %s AND c.id = customer_id AND status = 'refused' AND detail ~ '^55[013] (?!5\.7\.)'""",
        [message_id],
    )


def count_progress(tx: Tx, message_id: int, sent: int) -> None:
    """For the pages, without reading every mail. A recount makes it exact at the end."""
    tx.run(
        """UPDATE messages SET tally = tally || jsonb_build_object(
               'sent', coalesce((tally->'sent')::integer, 0) + %(sent)s,
               'queued', greatest((tally->'queued')::integer - %(sent)s, 1))
           WHERE id = %(id)s""",
        {"id": message_id, "sent": sent},
    )


def address_to_supplier(tx: Tx, message_id: int) -> None:
    """An order that was turned away goes to the address that the merchant has given since."""
    tx.run(
        """UPDATE mails SET address = s.email
           FROM messages m JOIN purchase_orders USING (proposal_id) JOIN suppliers s ON s.id = supplier_id
           WHERE m.id = %s AND message_id = m.id AND mails.status = 'queued'
           AND detail IS NOT NULL AND s.email IS NOT NULL""",
        [message_id],
    )


def queue_refused_again(tx: Tx, message_id: int) -> str | None:
    """Returns the server's answer, if it refused."""
    sql = "UPDATE mails SET status = 'queued' WHERE message_id = %s AND status = 'refused' RETURNING address, detail"
    return next(
        (f"The mail server refuses {address}: {detail}" for address, detail in tx.rows(sql, [message_id])), None
    )
