"""Turns as OpenTelemetry spans, with the attributes that Langfuse, Phoenix and their like read."""

import json
import logging
import os
from base64 import b64encode
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from tminus.connectors.trace_services import Outgoing, Service
from tminus.domain.traces import Span

_KINDS = {"model": "LLM", "tool": "TOOL", "outside": "TOOL", "proposal": "TOOL", "write": "TOOL"}

# A failure is reported once, by the caller.
logging.getLogger("opentelemetry.exporter").setLevel(logging.CRITICAL)


def send_to(service: Service, batch: list[Outgoing]) -> None:
    exporter = _langfuse() if service == "langfuse" else OTLPSpanExporter()
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "tminus"})
    try:
        result = exporter.export([_span(turn, span, resource) for turn in batch for span in turn.spans])
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
    if result is not SpanExportResult.SUCCESS:
        raise ConnectionError


def _langfuse() -> OTLPSpanExporter:
    given = os.environ.get
    host = given("LANGFUSE_BASE_URL") or given("LANGFUSE_HOST") or "https://cloud.langfuse.com"
    keys = b64encode(f"{given('LANGFUSE_PUBLIC_KEY')}:{given('LANGFUSE_SECRET_KEY')}".encode()).decode()
    return OTLPSpanExporter(f"{host.rstrip('/')}/api/public/otel/v1/traces", headers={"Authorization": f"Basic {keys}"})


def _span(turn: Outgoing, span: Span, resource: Resource) -> ReadableSpan:
    def context(number: int) -> SpanContext:
        return SpanContext(turn.uuid.int, turn.id_of(number).int % 2**64, False, TraceFlags(TraceFlags.SAMPLED))

    start, end = (round(moment.timestamp() * 1e6) * 1000 for moment in turn.times_of(span))
    return ReadableSpan(
        turn.name_of(span),
        context(span.number),
        None if span.parent is None else context(span.parent),
        resource,
        {name: value for name, value in _attributes(turn, span).items() if value is not None},
        status=Status(StatusCode.ERROR, span.error) if span.error else Status(StatusCode.OK),
        start_time=start,
        end_time=end,
        instrumentation_scope=InstrumentationScope("tminus"),
    )


def _attributes(turn: Outgoing, span: Span) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "session.id": turn.thread,
        "langfuse.trace.tags": turn.tags,
        "openinference.span.kind": _KINDS.get(span.kind, "CHAIN"),
        "tminus.kind": span.kind,
        **{f"tminus.{name}": value for name, value in turn.metadata.items()},
    }
    for name, value in (("input.value", span.inputs), ("output.value", span.outputs)):
        attributes[name] = value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if span.kind == "model":
        return attributes | {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": span.name,
            "gen_ai.usage.input_tokens": span.tokens_in,
            "gen_ai.usage.output_tokens": span.tokens_out,
            "gen_ai.usage.cost": None if span.cost is None else float(span.cost),
        }
    if span.kind in _KINDS:
        return attributes | {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": span.name}
    return attributes
