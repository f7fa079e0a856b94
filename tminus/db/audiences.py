"""Subscribers, and the lists of them that campaigns are approved for."""

from datetime import timedelta

from tminus.db import erased
from tminus.db.database import Tx
from tminus.db.mail import HAD_IT
from tminus.domain.audience import RECENT_DAYS, TAG
from tminus.domain.campaign import Audience

_SUBSCRIBERS = f"""
    WITH bought AS (
        SELECT lower(customer) AS customer, max(day) AS last_day FROM (
            SELECT customer, max(day) AS day FROM order_lines
            WHERE customer IS NOT NULL AND day < %(today)s AND quantity > 0
              AND (%(tag)s::text IS NULL OR sku_key IN (SELECT sku_key FROM products WHERE %(tag)s = ANY(tags)))
            GROUP BY 1) latest GROUP BY 1),
    subscribers AS (
        SELECT c.id, greatest(by_id.last_day, by_email.last_day) AS last_day FROM customers c
        LEFT JOIN bought by_id ON by_id.customer = lower(c.external_id)
        LEFT JOIN bought by_email ON by_email.customer = c.email WHERE consent = 'given' AND suppressed IS NULL
          AND email NOT IN ({HAD_IT}))"""
_MEMBERS = {"all": "true", "recent": "last_day >= %(since)s", "lapsed": "last_day < %(since)s"}
_COUNTS = ", ".join(f"count(*) FILTER (WHERE {condition})" for condition in _MEMBERS.values())


def _terms(tx: Tx, tag: str | None, event_id: str = "", purpose: str = "") -> dict[str, object]:
    since = tx.today - timedelta(RECENT_DAYS)
    return {"today": tx.today, "since": since, "tag": tag, "event": event_id, "purpose": purpose}


def sizes(tx: Tx) -> dict[str, int]:
    return dict(
        zip(_MEMBERS, tx.rows(f"{_SUBSCRIBERS} SELECT {_COUNTS} FROM subscribers", _terms(tx, None))[0], strict=True)
    )


def freeze(tx: Tx, name: str, event_id: str, purpose: str) -> tuple[Audience, dict[str, int]]:
    """Keeps today's members, so that an approval is of these people and no others. Also counts the other audiences."""
    tag = name.removeprefix(TAG) if name.startswith(TAG) else None
    audience_id, size, *others = tx.rows(
        f"""{_SUBSCRIBERS}, frozen AS (
                INSERT INTO audiences (customer_ids)
                SELECT coalesce(array_agg(id), '{{}}') FROM subscribers
                WHERE {_MEMBERS.get(name, "last_day IS NOT NULL")}
                RETURNING id, cardinality(customer_ids) AS size)
            SELECT (SELECT id FROM frozen), (SELECT size FROM frozen), {_COUNTS} FROM subscribers""",
        _terms(tx, tag, event_id, purpose),
    )[0]
    return Audience(id=audience_id, name=name, size=size), {} if tag else dict(zip(_MEMBERS, others, strict=True))


def has_subscribers(tx: Tx) -> bool:
    return bool(tx.value("SELECT true FROM customers WHERE consent = 'given' LIMIT 1"))


def unsubscribe(tx: Tx, customer_id: int, token: str) -> bool:
    sql = """UPDATE customers SET consent = 'refused', tell_platform = true
             WHERE id = %s AND unsubscribe_token::text = %s"""
    was_erased = "SELECT true FROM erased WHERE customer_id = %s"
    return bool(tx.run(sql, [customer_id, token]) or tx.value(was_erased, [customer_id]))


def members(tx: Tx, audience_id: int) -> list[tuple[str, str | None]]:
    """The address and name of each who may still be mailed."""
    return tx.rows(
        """SELECT email, name FROM (SELECT unnest(customer_ids) AS id FROM audiences WHERE id = %s) frozen
           JOIN customers USING (id) WHERE consent = 'given' AND suppressed IS NULL ORDER BY email""",
        [audience_id],
    )


def suppress(tx: Tx, address: str, why: str | None) -> None:
    """With no reason, it comes off the list. Its consent stays what it was."""
    if erased.has(tx, address):
        return
    tx.run(
        """INSERT INTO customers (email, consent, suppressed) VALUES (%s, 'unknown', %s)
           ON CONFLICT (store_id, email) DO UPDATE SET suppressed = excluded.suppressed""",
        [address, why],
    )


def suppressed(tx: Tx, most: int | None = None) -> dict[str, str]:
    return dict(
        tx.rows("SELECT email, suppressed FROM customers WHERE suppressed IS NOT NULL ORDER BY 1 LIMIT %s", [most])
    )


def to_tell_platform(tx: Tx) -> list[str]:
    return tx.column("SELECT email FROM customers WHERE tell_platform LIMIT 200")


def told_platform(tx: Tx, address: str) -> None:
    tx.run("UPDATE customers SET tell_platform = false WHERE email = %s", [address])
