"""Searching and editing products' and suppliers' terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from psycopg.sql import SQL, Identifier, Placeholder

from tminus.db.catalogue import SUPPLIERS
from tminus.db.database import Tx, paged
from tminus.domain.catalogue import Supplier, name_key
from tminus.domain.refusal import Refusal

Lacking = Literal["", "supplier", "cost", "on_hand"]


@dataclass(frozen=True)
class Search:
    text: str = ""
    """Part of a SKU or title, or a whole tag."""
    supplier: str = ""
    lacking: Lacking = ""
    patterns: list[str] = field(default_factory=list)
    """Regular expressions in lower case, each of which its SKU, title or tags must match."""


@dataclass(frozen=True)
class ProductRow:
    id: int
    sku: str
    title: str
    status: str
    price: Decimal | None
    on_hand: int | None
    supplier: str | None
    cost: Decimal | None
    pack_size: int
    min_order_qty: int


_LACKING = {"supplier": "supplier_id", "cost": "coalesce(cost, supplier_cost)", "on_hand": "on_hand"}


def _found(search: Search) -> str:
    """With only the conditions that are asked for, so that Postgres can keep its plan."""
    conditions = {
        "status <> 'archived'": True,
        "(strpos(lower(sku || ' ' || title), lower(%(text)s)) > 0 OR lower(%(text)s) = ANY(tags))": search.text,
        "lower(concat(sku, ' ', title, ' ', array_to_string(tags, ' '))) ~ ALL(%(patterns)s::text[])": search.patterns,
        "s.name = %(supplier)s": search.supplier,
        f"{_LACKING.get(search.lacking)} IS NULL": search.lacking,
    }
    asked = " AND ".join(condition for condition, given in conditions.items() if given)
    return f"FROM products p LEFT JOIN suppliers s ON s.id = p.supplier_id WHERE {asked}"


def products(tx: Tx, search: Search, skip: int, most: int) -> list[ProductRow]:
    return tx.all(
        ProductRow,
        f"""SELECT p.id, sku, title, status, price, on_hand, s.name AS supplier,
                   (SELECT cost FROM product_costs WHERE id = p.id), pack_size, min_order_qty {_found(search)}
            ORDER BY sku_key, p.id {paged(skip, most)}""",
        vars(search),
    )


def product_ids(tx: Tx, search: Search) -> list[int]:
    return tx.column(f"SELECT p.id {_found(search)}", vars(search))


def suppliers(tx: Tx, text: str = "") -> list[Supplier]:
    return tx.all(Supplier, f"{SUPPLIERS} WHERE strpos(lower(name), lower(%s)) > 0 ORDER BY name_key", [text])


def update(tx: Tx, table: str, ids: Sequence[int], values: Mapping[str, str | None]) -> None:
    """A supplier that is named for the first time is added."""
    columns: dict[str, object] = dict(values)
    if "cost" in columns:
        columns["supplier_cost"] = None
    if "supplier" in columns:
        name = values["supplier"]
        del columns["supplier"]
        columns["supplier_id"] = name and tx.value(
            """INSERT INTO suppliers AS s (name, name_key) VALUES (%s, %s)
               ON CONFLICT (store_id, name_key) DO UPDATE SET name = s.name RETURNING id""",
            [name, name_key(name)],
        )
    assignments = SQL(", ").join(SQL("{} = {}").format(Identifier(name), Placeholder()) for name in columns)
    sql = SQL("UPDATE {} SET {} WHERE id = ANY(%s::bigint[])").format(Identifier(table), assignments)
    tx.conn.execute(sql, [*columns.values(), list(ids)])


def refuse_a_missing_rate(tx: Tx) -> None:
    sql = "SELECT name, currency FROM suppliers WHERE currency <> %s AND exchange_rate IS NULL LIMIT 1"
    for name, currency in tx.rows(sql, [tx.store.currency_code]):
        raise Refusal(
            f"{name} is paid in {currency}, so it needs an exchange_rate: what one costs in {tx.store.currency_code}."
        )


def names(tx: Tx, table: str, ids: Sequence[int]) -> dict[int, str]:
    sql = "SELECT id, title FROM products" if table == "products" else "SELECT id, name FROM suppliers"
    return dict(tx.rows(f"{sql} WHERE id = ANY(%s::bigint[])", [list(ids)]))


def current(tx: Tx, table: str, ids: Sequence[int], fields: Sequence[str]) -> list[tuple[str, dict[str, object]]]:
    """Each row's name, with those fields as text."""
    rows = {
        "suppliers": "SELECT id, name AS called, to_jsonb(s) AS row FROM suppliers s",
        "products": """SELECT id, title || ' (' || sku || ')' AS called, to_jsonb(p) || jsonb_build_object(
                           'supplier', (SELECT name FROM suppliers WHERE id = supplier_id),
                           'cost', (SELECT cost FROM product_costs c WHERE c.id = p.id)) AS row FROM products p""",
    }[table]
    sql = f"""SELECT called, (SELECT json_object_agg(field, row->>field) FROM unnest(%s::text[]) field)
              FROM ({rows}) named WHERE id = ANY(%s::bigint[]) ORDER BY id"""
    return [(called, values or {}) for called, values in tx.rows(sql, [list(fields), list(ids)])]
