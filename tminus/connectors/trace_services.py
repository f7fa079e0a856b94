"""Which tracing services the usual environment variables ask for."""

import os
from typing import Literal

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
