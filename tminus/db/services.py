"""What a store is connected to: its platform, mail server, model and calendars."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from psycopg.types.json import Jsonb

from tminus.db.database import Tx
from tminus.domain.refusal import Refusal

Kind = Literal["platform", "uploads", "mail", "model", "calendar", "chat"]


@dataclass(frozen=True)
class Service:
    id: int
    kind: Kind
    name: str
    state: dict[str, Any]
    pokes: int


_SERVICES = "SELECT id, kind, name, state, pokes FROM services"


def every(tx: Tx) -> list[Service]:
    return tx.all(Service, f"{_SERVICES} ORDER BY id")


def find(tx: Tx, kind: Kind) -> Service | None:
    return tx.first(Service, f"{_SERVICES} WHERE kind = %s", [kind])


def next_due(tx: Tx) -> Service | None:
    return tx.first(Service, f"{_SERVICES} WHERE due_at <= %s ORDER BY kind <> 'platform', due_at LIMIT 1", [tx.now])


def save(tx: Tx, kind: Kind, name: str, values: Mapping[str, str], state: Mapping[str, object] | None = None) -> None:
    """Replaces the store's service, if it may have only one of that kind. `state` is added to what it had."""
    from tminus.db import vault

    tx.run(
        """INSERT INTO services AS s (kind, name, sealed, state, due_at) VALUES (%s, %s, %s, %s, %s)
           ON CONFLICT (store_id, kind) WHERE kind IN ('platform', 'uploads', 'mail', 'model') DO UPDATE
           SET (name, sealed, state, due_at, pokes) =
               (excluded.name, excluded.sealed, s.state || excluded.state, excluded.due_at, s.pokes + 1)""",
        [
            kind,
            name,
            vault.seal(tx.config, values),
            Jsonb(dict(state or {})),
            None if kind in ("mail", "model") else tx.now,
        ],
    )


def values(tx: Tx, service: Service) -> dict[str, str]:
    from tminus.db import vault

    return vault.unseal(tx.config, tx.value("SELECT sealed FROM services WHERE id = %s", [service.id]))


def note(tx: Tx, service: Service, **state: object) -> None:
    tx.run("UPDATE services SET state = state || %s WHERE id = %s", [Jsonb(state), service.id])


def remove(tx: Tx, service: Service) -> None:
    tx.run("DELETE FROM services WHERE id = %s", [service.id])


def poke(tx: Tx) -> None:
    """Something may be owed to the platform."""
    tx.run("UPDATE services SET due_at = %s, pokes = pokes + 1 WHERE kind IN ('platform', 'uploads')", [tx.now])


def rest(tx: Tx, service: Service, until: datetime | None) -> None:
    """Ends a turn of work. It stays due if it was poked meanwhile, since that work may have been missed."""
    tx.run(
        """UPDATE services SET due_at = CASE WHEN pokes = %s THEN %s ELSE due_at END, failures = 0, last_error = NULL
           WHERE id = %s""",
        [service.pokes, until, service.id],
    )


def owes_code(tx: Tx, code: str) -> bool:
    """Whether the platform is ours to write to, and does not have this discount code yet."""
    platform = find(tx, "platform")
    return bool(platform and platform.state.get("may_write") and not platform.state.get("codes", {}).get(code))


def has_model(tx: Tx) -> bool:
    return bool(tx.config.model or find(tx, "model"))


def has_mail(tx: Tx) -> bool:
    return bool(tx.config.smtp_url or find(tx, "mail"))


def model(tx: Tx) -> dict[str, str]:
    """The store's own, or else the operator's. The operator's key never goes to a store's address."""
    if own := find(tx, "model"):
        return values(tx, own) | {"allow_private": tx.config.allow_private}
    if tx.config.model is None:
        raise Refusal("no model is set up")
    return {
        "model": tx.config.model,
        "url": os.environ.get("OPENAI_BASE_URL", ""),
        "key": os.environ.get("OPENAI_API_KEY", ""),
    }


def smtp_url(tx: Tx) -> str:
    if own := find(tx, "mail"):
        return values(tx, own)["url"]
    if tx.config.smtp_url is None:
        raise Refusal("No mail server is set up. Enter one under Set-up, or set TMINUS_SMTP_URL.")
    return str(tx.config.smtp_url)
