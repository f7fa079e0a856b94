"""Which tracing services the usual environment variables ask for, and what they are sent."""

import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID, uuid5

from tminus.domain.traces import Span

Service = Literal["langsmith", "otlp", "langfuse"]

_SWITCHES = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2")
_TAKEN_OVER = "TMINUS_SENDS_TO_LANGSMITH"


def take_over() -> None:
    """With these switches LangChain would send raw inputs by itself, so it never sees them."""
    os.environ.pop("LANGCHAIN_HANDLER", None)
    if "true" in [os.environ.pop(name, "").lower().replace("1", "true") for name in _SWITCHES]:
        os.environ[_TAKEN_OVER] = "true"


def wanted() -> list[Service]:
    given = os.environ.get
    otlp = bool(given("OTEL_EXPORTER_OTLP_ENDPOINT") or given("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
    asked: dict[Service, object] = {
        "langsmith": given(_TAKEN_OVER) and not (otlp and given("LANGSMITH_TRACING_MODE") == "otel"),
        "otlp": otlp and given("OTEL_SDK_DISABLED", "").lower() != "true" and given("OTEL_TRACES_EXPORTER") != "none",
        "langfuse": given("LANGFUSE_PUBLIC_KEY") and given("LANGFUSE_SECRET_KEY"),
    }
    return [service for service, is_asked in asked.items() if is_asked]


@dataclass(frozen=True)
class Outgoing:
    """One turn, masked. To a service it is a trace, and its run is the thread or session."""

    uuid: UUID
    kind: str
    run_id: str
    event_id: str | None
    store: str
    store_id: int
    rehearsal: bool
    at: datetime
    began: datetime
    spans: list[Span]

    @property
    def thread(self) -> str:
        return f"{self.store_id}:{self.run_id}"

    @property
    def tags(self) -> list[str]:
        event, rehearsal = [f"event:{self.event_id}"] * bool(self.event_id), ["rehearsal"] * self.rehearsal
        return [f"store:{self.store}", f"thread:{self.run_id}", *event, self.kind, *rehearsal]

    @property
    def metadata(self) -> dict[str, str]:
        about = {"store": self.store, "thread_id": self.thread, "store_time": self.at.isoformat()}
        return about | ({"event": self.event_id} if self.event_id else {})

    def id_of(self, number: int) -> UUID:
        """The same each time, so that sending twice doubles nothing."""
        return uuid5(self.uuid, str(number)) if number else self.uuid

    def name_of(self, span: Span) -> str:
        return span.name if span.number else f"{self.kind}: {span.name}"

    def times_of(self, span: Span) -> tuple[datetime, datetime]:
        start = self.began + timedelta(milliseconds=span.start_ms)
        return start, start + timedelta(milliseconds=span.ms)
