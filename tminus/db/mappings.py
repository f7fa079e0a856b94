"""How the merchant said to read files with a given header."""

from collections.abc import Mapping
from typing import Any

from psycopg.types.json import Jsonb

from tminus.db.database import Tx


def remembered(tx: Tx) -> list[tuple[Any, ...]]:
    """Each header's hash, with its kind and its columns."""
    return tx.rows("SELECT header_hash, kind, columns FROM column_mappings")


def remember(tx: Tx, header_hash: str, kind: str, columns: Mapping[str, str]) -> None:
    tx.run(
        """INSERT INTO column_mappings (header_hash, kind, columns) VALUES (%s, %s, %s)
           ON CONFLICT (store_id, header_hash) DO UPDATE SET kind = excluded.kind, columns = excluded.columns""",
        [header_hash, kind, Jsonb(dict(columns))],
    )
