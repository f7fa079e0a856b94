"""A shopper's story: one run for each cart."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import Any

from tminus.app import App
from tminus.domain.traces import Of, Span, alias, shoppers_run
from tminus.spans import RECORDER, span
from tminus.storefront.tool import Tool
from tminus.storefront.trip import Shopper, Trip
from tminus.tracing.turns import turn, turn_from

_LONGEST_ARGUMENTS = 20_000


def _of(cart_id: str) -> Of:
    return Of("storefront", shoppers_run(cart_id), "A shopper's cart")


def _given(shopper: Shopper, wall: datetime) -> dict[str, Any]:
    who = {"cart_id": shopper.cart_id, "via": shopper.via, "visitor": alias(shopper.visitor), "origin": shopper.origin}
    return {"shopper": who, "wall": wall}


def _turn(trip: Trip, name: str, given: dict[str, Any]) -> AbstractContextManager[Span]:
    return turn_from(trip.round.start, trip.round.turns.append, _of(trip.cart_id), name, given)


@contextmanager
def calling(trip: Trip, tool: Tool | None, name: str, arguments: object) -> Iterator[Span]:
    """Somebody who has only looked has no cart, and so no run. Their calls are counted among the shop's events."""
    if RECORDER.get() or not ((tool and tool.writes) or trip.cart.model_fields_set):
        with span("tool", name[:60], arguments) as called:
            yield called
        return
    kept = arguments if len(json.dumps(arguments, default=str)) <= _LONGEST_ARGUMENTS else "Too long to keep."
    given = _given(trip.shopper, trip.wall) | {"arguments": kept} | ({} if tool else {"tool": name[:60]})
    with _turn(trip, name if tool else "unknown", given) as called:
        yield called
        # A tool may name another cart than the session's.
        if recorder := RECORDER.get():
            recorder.of = _of(trip.cart_id)


def asking(app: App, shopper: Shopper, request: str) -> AbstractContextManager[Span]:
    given = _given(shopper, app.db.clock()) | {"request": request}
    return turn(app, shopper.store_id, _of(shopper.cart_id), "ask", given)


def by_the_shopper(trip: Trip, name: str) -> AbstractContextManager[Span]:
    """What they typed is left out: it may be their address."""
    return _turn(trip, f"shopper: {name}", {})
