"""The rules for discount codes that hold on every platform that has them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from tminus.connectors.platforms.client import Client
from tminus.connectors.platforms.platform import DiscountCode, PlatformError

MARK = "Made by T-Minus"
"""In a code's title or description. A code without it is the merchant's own, and is never changed or removed."""


@dataclass(frozen=True)
class LiveCode:
    id: str
    note: str
    percent: Decimal | None
    starts_at: datetime | None
    ends_at: datetime | None
    variant_ids: frozenset[str]

    def matches(self, code: DiscountCode) -> bool:
        return (
            self.percent == code.percent
            and self.starts_at in (None, code.starts_at.replace(microsecond=0))
            and self.ends_at == code.ends_at.replace(microsecond=0)
            and self.variant_ids == set(code.variant_ids)
        )


Find = Callable[[str], LiveCode | None]


def set_checked(
    client: Client, code: DiscountCode, find: Find, save: Callable[[DiscountCode, LiveCode | None], None]
) -> None:
    if not code.variant_ids:
        raise PlatformError(f"The code {code.code} names no products, so it would discount the whole shop.")

    def step() -> LiveCode | None:
        live = find(code.code)
        if live and MARK not in live.note:
            raise PlatformError(f"The shop already has a code {code.code} of its own. Choose another code.")
        if live and live.matches(code):
            return live
        save(code, live)
        return find(code.code)

    live = client.persist(step)
    if not (live and live.matches(code)):
        raise PlatformError(f"The shop did not keep the code {code.code} as it was sent. Check it there.")


def remove_ours(client: Client, code: str, find: Find, delete: Callable[[LiveCode], None]) -> None:
    def step() -> None:
        if (live := find(code)) and MARK in live.note:
            delete(live)

    client.persist(step)
