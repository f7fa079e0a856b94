"""Compare, write and read back, the same on every platform. A connector supplies the reading and the sending."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from tminus.connectors.platforms.client import Client, Json
from tminus.connectors.platforms.platform import Write, Written
from tminus.domain.reconcile import Label

T = TypeVar("T")


@dataclass(frozen=True)
class Live(Generic[T]):
    """A variant as the platform has it now."""

    value: T | None
    """`None` for stock that is not tracked."""
    record: Json
    applied: bool = False
    """The platform has a trace of this very write, though a sale may have moved the value since."""
    guarded: bool = False
    """The platform compares for itself and recognises a repeat, so only sending tells the two apart."""


Line = tuple[Write[T], Json]
"""A write that is due, and the platform's record of its variant."""
Read = Callable[[Sequence[Write[T]]], Mapping[str, Live[T]]]
"""By variant id, leaving out those that are gone."""
Send = Callable[[Sequence[Line[T]]], Iterable[tuple[str, str]]]
"""Gives the variant id and the reason for each line that is refused."""


def batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def stock_mark(key: str, write: Write[int]) -> str:
    """Names one stock write, and is left on the platform with it."""
    return hashlib.sha256(f"{key} {write.variant_id} {write.expected} {write.new}".encode()).hexdigest()[:40]


def write_checked(
    client: Client, writes: Iterable[Write[T]], size: int, read: Read[T], send: Send[T]
) -> Iterator[Written[T]]:
    for batch in batches(writes, size):
        yield from _write_batch(client, batch, read, send)


def _write_batch(client: Client, batch: Sequence[Write[T]], read: Read[T], send: Send[T]) -> list[Written[T]]:
    refused = {write.variant_id: "A price must be zero or more." for write in batch if _is_no_price(write.new)}

    def step() -> Mapping[str, Live[T]]:
        live = read(batch)
        due = [
            (write, live[write.variant_id].record)
            for write in batch
            if write.variant_id not in refused and _is_due(write, live.get(write.variant_id))
        ]
        if not due:
            return live
        for variant_id, reason in send(due):
            refused[variant_id] = client.quote(reason)
        return read(batch)

    live = client.persist(step)
    return [_outcome(write, live.get(write.variant_id), refused.get(write.variant_id)) for write in batch]


def _is_no_price(new: object) -> bool:
    """WooCommerce would accept either, and take the product off sale or give it away."""
    return isinstance(new, Label) and (new.price is None or new.price < 0)


def _is_due(write: Write[T], live: Live[T] | None) -> bool:
    if live is None or live.value is None or live.applied or live.value == write.new:
        return False
    return live.guarded or live.value == write.expected


def _outcome(write: Write[T], live: Live[T] | None, reason: str | None) -> Written[T]:
    if live is None:
        return Written(write.variant_id, "refused", None, "The shop no longer has this product.")
    if live.value is None:
        return Written(write.variant_id, "refused", None, "The shop does not track this product's stock here.")
    if live.value == write.new or (live.applied and not reason):
        return Written(write.variant_id, "written", live.value)
    if live.value != write.expected:
        return Written(write.variant_id, "changed_there", live.value, "It was changed in the shop, and that stays.")
    return Written(write.variant_id, "refused", live.value, reason or "The shop took the change but did not keep it.")
