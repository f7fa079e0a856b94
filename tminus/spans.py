"""What a run does, noted as it goes. Outside a turn (see `tracing`) all of this does nothing."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tminus.domain.refusal import Refusal
from tminus.domain.traces import Of, Span, SpanKind


class Recorder:
    """The spans of one turn. A parent comes before its children, and the first is the turn itself."""

    def __init__(self, of: Of) -> None:
        self.of = of
        self.spans: list[Span] = []
        self.ids: list[str] = []
        self._open: dict[int, list[Span]] = defaultdict(list)
        self._began, self._lock = time.perf_counter(), threading.Lock()

    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self._began) * 1000, 3)

    def start(self, kind: SpanKind, name: str, inputs: Any = None, across_threads: Span | None = None) -> Span:
        """Under the span that this thread is in, or else under the one that handed it the work."""
        with self._lock:
            mine = self._open[threading.get_ident()]
            parent = mine[-1] if mine else across_threads or self._latest_open()
            started = Span(
                len(self.spans), parent.number if parent else None, kind, name, self.elapsed_ms(), inputs=inputs
            )
            self.spans.append(started)
            mine.append(started)
        return started

    def _latest_open(self) -> Span | None:
        return max(
            (each for spans in self._open.values() for each in spans), key=lambda each: each.number, default=None
        )

    def end(self, ended: Span, error: BaseException | None = None) -> None:
        ended.ms = round(self.elapsed_ms() - ended.start_ms, 3)
        if error is not None:
            ended.error = describe(error)
        with self._lock:
            for spans in self._open.values():
                spans[:] = [each for each in spans if each is not ended]


RECORDER = ContextVar[Recorder | None]("recorder", default=None)
ID_SOURCE = ContextVar[Callable[[str], str | None]]("id_source", default=lambda prefix: None)
"""A replay hands out the ids that the run itself made, since its later steps name them."""
OUTSIDE_ANSWERS = ContextVar[Callable[[str, object], Mapping[str, Any]] | None]("outside_answers", default=None)
"""In a replay this answers for other services' tools, and they are not called."""


def describe(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)[:1000]
    if status := getattr(error, "status_code", None):
        # A provider's own message may repeat the key.
        return f"{type(error).__name__} {status}"
    return f"{type(error).__name__}: {error}"[:1000].removesuffix(": ")


@contextmanager
def span(kind: SpanKind, name: str, inputs: Any = None) -> Iterator[Span]:
    """Set `outputs` on what it yields."""
    recorder = RECORDER.get()
    if recorder is None:
        yield Span(0, None, kind, name, 0)
        return
    started = recorder.start(kind, name, inputs)
    try:
        yield started
    except BaseException as error:
        recorder.end(started, error)
        raise
    recorder.end(started)


def note(action: str, text: str) -> None:
    """An entry of the audit log, unless a span of its own tells it."""
    if action not in ("proposed", "approved", "rejected", "edited", "refreshed", "applied"):
        with span("note", action) as noted:
            noted.outputs = text


def noted_id(prefix: str, fresh: str) -> str:
    made = ID_SOURCE.get()(prefix) or fresh
    if prefix and (recorder := RECORDER.get()):
        recorder.ids.append(made)
    return made
