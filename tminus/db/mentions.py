"""Finding a person in free text, and taking them out of it.

The columns come from the database, so a new table is searched unless it is named here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tminus.db.database import Tx
from tminus.db.tables import store_tables
from tminus.domain.person import ERASED, Person

_BY_KEY = {"customers", "customer_orders", "order_lines", "mails", "shopper_details", "shop_orders", "row_changes"}
"""A person is found in these by address or id, which spares a namesake and a housemate."""
_THE_BUSINESS = {"suppliers", "products", "events", "members", "credentials", "first_approvals", "services"}
_NOT_PROSE = ["id", "key", "actor", "decided_by", "by", "person"]
_THREADS = ("checkpoint_blobs", "checkpoint_writes")


@dataclass(frozen=True)
class Mention:
    table: str
    text: str


@dataclass(frozen=True)
class _Column:
    table: str
    name: str
    type: str


def _columns(tx: Tx) -> list[_Column]:
    return tx.all(
        _Column,
        r"""SELECT attrelid::regclass::text AS table, quote_ident(attname) AS name, atttypid::regtype::text AS type
            FROM pg_attribute WHERE attrelid = ANY(%s::text[]::regclass[]) AND attnum > 0 AND NOT attisdropped
              AND atttypid = ANY('{text, text[], json, jsonb}'::regtype[]) AND attgenerated = ''
              AND attname <> ALL(%s) AND attname NOT LIKE '%%\_id' ORDER BY 1, attnum""",
        [[each for each in store_tables(tx.conn) if each not in _BY_KEY | _THE_BUSINESS], _NOT_PROSE],
    )


def holding(text: str) -> str:
    """SQL for whether this text mentions the person whose `given` are its parameters."""
    return f"({text}::text ILIKE ANY(%(like)s) AND {text}::text ~* %(pattern)s)"


def given(person: Person) -> dict[str, object]:
    # The pattern alone would do, but takes many times as long over text that does not match.
    like = ["%" + each.replace("\\", "\\\\") + "%" for each in person.spellings]
    return {"like": like, "pattern": person.pattern}


def means_the_business(tx: Tx, detail: str) -> bool:
    """A supplier, a colleague, a product or an event has it too, and orders and plans must keep those."""
    rows = " UNION ALL ".join(
        f"SELECT t::text FROM {table} t" for table in ("suppliers", "members", "events", "stores")
    )
    products = "SELECT concat_ws(' ', title, type, sku, tags) FROM products"
    sql = f"SELECT true FROM ({rows} UNION ALL {products}) each WHERE {holding('t')} LIMIT 1"
    return bool(tx.value(sql, given(Person(None, frozenset(), frozenset([detail])))))


def find(tx: Tx, person: Person) -> list[Mention]:
    return [
        Mention(column.table, text)
        for column in (_columns(tx) if person.details else ())
        for text in tx.column(
            f"SELECT DISTINCT {column.name}::text FROM {column.table} WHERE {holding(column.name)}", given(person)
        )
    ]


@contextmanager
def as_owner(tx: Tx) -> Iterator[None]:
    """A store itself may not change its audit log or its proposals. Row security does not apply meanwhile."""
    tx.run("SET LOCAL ROLE NONE")
    yield
    tx.run("SET LOCAL ROLE tminus_store")


def erase(tx: Tx, person: Person) -> None:
    params = given(person) | {"store": tx.store.id, "erased": ERASED}
    with as_owner(tx):
        for column in _columns(tx):
            tx.run(
                f"""UPDATE {column.table}
                    SET {column.name} =
                        regexp_replace({column.name}::text, %(pattern)s, %(erased)s, 'gi')::{column.type}
                    WHERE store_id = %(store)s AND {holding(column.name)}""",
                params,
            )
    tx.run(
        f"""UPDATE checkpoints SET checkpoint = regexp_replace(checkpoint::text, %(pattern)s, %(erased)s, 'gi')::jsonb
            WHERE {holding("checkpoint")}""",
        params,
    )
    for table in _THREADS:
        with tx.conn.cursor(f"in_{table}") as packed:
            for place, blob in packed.execute(f"SELECT ctid::text, blob FROM {table} WHERE blob IS NOT NULL"):
                if (masked := person.masked_in(blob)) != blob:
                    tx.run(f"UPDATE {table} SET blob = %s WHERE ctid = %s::tid", [masked, place])


def leave_audiences(tx: Tx, customer_id: int) -> None:
    with as_owner(tx):
        sql = "UPDATE audiences SET customer_ids = array_remove(customer_ids, %(id)s) WHERE store_id = %(store)s"
        tx.run(f"{sql} AND %(id)s = ANY(customer_ids)", {"id": customer_id, "store": tx.store.id})
