"""Asking a carrier where a parcel is. It is told the tracking number, and nothing of the buyer."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from tminus.app import App
from tminus.domain import words
from tminus.domain.customer_orders import Parcel
from tminus.domain.outside import OutsideTool, bounded, in_words, tracking_arguments
from tminus.domain.refusal import Refusal
from tminus.tools.outside import call_read_only

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 6.0
"""For all of an order's parcels."""
_LONGEST_NEWS = 500


def with_news(app: App, store_id: int, trackers: Sequence[OutsideTool], parcels: Sequence[Parcel]) -> list[Parcel]:
    """A parcel whose carrier does not answer stays as it is stored."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    return [_asked(app, store_id, trackers, each, deadline - time.monotonic()) for each in parcels]


def _asked(app: App, store_id: int, trackers: Sequence[OutsideTool], parcel: Parcel, seconds: float) -> Parcel:
    tool = next((each for each in trackers if each.carrier.casefold() in (parcel.carrier or "").casefold()), None)
    if tool is None or parcel.number is None or seconds <= 0:
        return parcel
    try:
        arguments = tracking_arguments(tool.schema, parcel.number, parcel.carrier)
        result = call_read_only(app, store_id, tool.name, arguments, seconds)
    except Refusal:
        log.warning("%s gave no news of a parcel", tool.name)
        return parcel
    return replace(parcel, news=bounded(words.one_line(in_words(result)), _LONGEST_NEWS) or None)
