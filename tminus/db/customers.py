"""One customer's own rows: who they are, what is held, and removing it."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from tminus.db import conversations, erased, mentions, turns
from tminus.db.database import Tx
from tminus.db.shop import shoppers
from tminus.domain.person import Person, is_distinctive, is_phone
from tminus.domain.refusal import Refusal


@dataclass(frozen=True)
class Subscriber:
    id: int
    email: str
    name: str | None
    external_id: str | None
    consent: str
    suppressed: str | None
    tell_platform: bool


@dataclass(frozen=True)
class Purchase:
    day: date
    order_id: str | None
    sku: str
    quantity: int
    unit_price: Decimal | None


@dataclass(frozen=True)
class Mailed:
    at: datetime
    subject: str
    status: str
    detail: str | None


_THEIR_ORDERS = "email = %(email)s OR (email IS NULL AND lower(customer) = ANY(%(keys)s))"
_THEIR_MAILS = "address = %(email)s AND (customer_id IS NOT NULL OR %(only_theirs)s)"
"""A supplier or a colleague may be a subscriber too, and keeps the mail that they had as such."""


def _given(person: Person) -> dict[str, object]:
    return {"email": person.email, "keys": person.keys, "only_theirs": person.email in person.details}


def identify(tx: Tx, typed: str) -> Person:
    """By their address, or by what sales call them."""
    known = """(SELECT email, external_id AS id FROM customers UNION ALL SELECT email, customer FROM customer_orders)"""
    emails = (
        [typed]
        if "@" in typed
        else tx.column(f"SELECT DISTINCT email FROM {known} k WHERE lower(id) = %s AND email IS NOT NULL", [typed])
    )
    if len(emails) > 1:
        raise Refusal("Several customers have that id. Give the email address.")
    email = next(iter(emails), None)
    ids = tx.column(
        f"""SELECT lower(id) FROM {known} k WHERE id IN (SELECT id FROM {known} k WHERE email = %(email)s)
            GROUP BY 1 HAVING every(email = %(email)s)""",
        {"email": email},
    )
    row = subscriber(tx, email)
    # Anybody can type anything as their name in the storefront, and must not choose what is exported or erased by it.
    phones = (phone for each in shoppers.details(tx, email) if is_phone(phone := each.get("phone") or ""))
    details = {email, row and row.name, *ids, *phones}
    return Person(
        email,
        frozenset(ids if email else [typed]),
        frozenset(
            each for each in details if each and is_distinctive(each) and not mentions.means_the_business(tx, each)
        ),
    )


def subscriber(tx: Tx, email: str | None) -> Subscriber | None:
    sql = "SELECT id, email, name, external_id, consent, suppressed, tell_platform FROM customers WHERE email = %s"
    return tx.first(Subscriber, sql, [email])


def purchases(tx: Tx, person: Person) -> list[Purchase]:
    return tx.all(
        Purchase,
        """SELECT day, order_id, coalesce(sku, sku_key) AS sku, quantity, unit_price
           FROM order_lines LEFT JOIN sku_owners USING (sku_key)
           WHERE lower(customer) = ANY(%(keys)s) ORDER BY 1, 2, 3""",
        _given(person),
    )


def orders(tx: Tx, person: Person) -> list[dict[str, object]]:
    return tx.column(
        f"""SELECT json_build_object('number', number, 'placed_on', placed_on, 'state', state,
                                     'shipped_on', shipped_on, 'parcels', parcels)
            FROM customer_orders WHERE {_THEIR_ORDERS} ORDER BY placed_on, number""",
        _given(person),
    )


def mailed(tx: Tx, person: Person) -> list[Mailed]:
    return tx.all(
        Mailed,
        f"""SELECT coalesce(active_at, created_at) AS at, subject, status, detail
            FROM mails JOIN messages m ON m.id = message_id WHERE {_THEIR_MAILS} ORDER BY 1""",
        _given(person),
    )


def campaigns_drafted_for(tx: Tx, customer_id: int) -> list[str]:
    return tx.column(
        """SELECT DISTINCT terms->>'subject' FROM proposals
           JOIN audiences a ON a.id = (terms->'audience'->>'id')::bigint
           WHERE kind = 'campaign' AND %s = ANY(customer_ids) ORDER BY 1""",
        [customer_id],
    )


def proposals_naming(tx: Tx, person: Person) -> list[str]:
    """The open ones. Their approval would be of words that are no longer there."""
    named = mentions.holding("terms") if person.details else "false"
    sql = f"SELECT id FROM proposals WHERE status = 'open' AND ({named} OR run_id = ANY(%(runs)s))"
    return tx.column(sql, mentions.given(person) | {"runs": shoppers.quote_runs(tx, person.email)})


def erase(tx: Tx, person: Person) -> None:
    """Sales and a campaign's tally keep their figures. The caller holds the import lock and the write lock."""
    given, row = _given(person), subscriber(tx, person.email)
    erased.remember(tx, person.keys, row.id if row else None)
    tx.run(
        f"""UPDATE mails SET address = 'erased-' || id || '@erased.invalid', customer_id = NULL, detail = NULL,
                             status = CASE WHEN status = 'queued' THEN 'skipped' ELSE status END
            WHERE {_THEIR_MAILS}""",
        given,
    )
    tx.run("UPDATE order_lines SET customer = NULL WHERE lower(customer) = ANY(%(keys)s)", given)
    tx.run(f"DELETE FROM customer_orders WHERE {_THEIR_ORDERS}", given)
    shoppers.erase(tx, person.email)
    if row:
        mentions.leave_audiences(tx, row.id)
        tx.run("DELETE FROM customers WHERE id = %s", [row.id])
    if person.details:
        _erase_mentions(tx, person)
    # Last, since each of these changes has noted what was there before.
    tx.run(
        """UPDATE row_changes SET rows = (SELECT coalesce(json_agg(one), '[]') FROM json_array_elements(rows) one
               WHERE NOT ARRAY[one->>'email', lower(one->>'customer'), lower(one->>'external_id')] && %(keys)s::text[])
           WHERE relation IN ('customers', 'customer_orders', 'order_lines') AND NOT added
             AND rows::text ILIKE ANY(%(quoted)s)""",
        given | {"quoted": [f'%"{key}"%' for key in person.keys]},
    )
    turns.forget(tx, *person.details)


def _erase_mentions(tx: Tx, person: Person) -> None:
    given = mentions.given(person)
    tx.run(
        f"""UPDATE outside_calls SET status = 'failed', result = 'It named a customer who was erased.', due_at = NULL
            WHERE status = 'pending' AND proposal_id IN (SELECT id FROM proposals WHERE {mentions.holding("terms")})""",
        given,
    )
    # Whole, since they also say what the person bought and where it went.
    said = mentions.holding("concat_ws(' ', text, details)")
    for conversation_id in tx.column(f"SELECT DISTINCT conversation_id FROM conversation_entries WHERE {said}", given):
        conversations.delete(tx, conversation_id)
    # Before their words are taken out, by which they are found.
    turns.forget(tx, *person.details)
    mentions.erase(tx, person)
