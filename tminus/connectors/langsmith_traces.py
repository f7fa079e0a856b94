"""Turns as LangSmith's runs, and decisions as feedback on them."""

import logging
import os
import warnings
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid5

from langsmith import Client
from langsmith.utils import LangSmithConflictError, LangSmithError, LangSmithWarning, get_env_var
from urllib3 import Retry

from tminus.connectors.trace_services import Outgoing
from tminus.domain.traces import Span

_RUN_TYPES = {"model": "llm", "tool": "tool", "outside": "tool", "proposal": "tool", "write": "tool"}
_SCORES = {"approve": 1.0, "edit": 0.5, "reject": 0.0}

# A failure is reported once, by the caller.
logging.getLogger("langsmith").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", category=LangSmithWarning)


def connect(failures: list[Exception] | None = None) -> Client:
    # It would otherwise keep the variables as it first saw them.
    get_env_var.cache_clear()  # type: ignore[attr-defined]
    return Client(
        auto_batch_tracing=False,
        tracing_mode="langsmith",
        omit_traced_runtime_info=True,
        retry_config=Retry(0),
        timeout_ms=(3_000, 30_000),
        tracing_error_callback=None if failures is None else failures.append,
    )


def send(batch: list[Outgoing]) -> None:
    failures: list[Exception] = []
    client = connect(failures)
    project = os.environ.get("LANGSMITH_PROJECT") or os.environ.get("LANGCHAIN_PROJECT") or "T-Minus"
    client.multipart_ingest([run | {"session_name": project} for turn in batch for run in _runs(turn)])
    if failures:
        raise failures[0]
    decisions = [(turn, span) for turn in batch for span in turn.spans if span.kind == "decision" and not span.error]
    project_id = _project_id(client, project) if decisions else None
    for turn, span in decisions:
        with suppress(LangSmithConflictError):
            client.create_feedback(
                turn.uuid,
                "decision",
                trace_id=turn.uuid,
                session_id=project_id,
                feedback_id=uuid5(turn.id_of(span.number), "feedback"),
                score=_SCORES.get(span.name),
                value=span.name,
                comment=span.inputs.get("reason"),
                correction=span.inputs.get("edits"),
                source_info={name: span.inputs[name] for name in ("by", "proposal", "saw")},
                start_time=turn.began,
                stop_after_attempt=1,
            )


def _project_id(client: Client, project: str) -> UUID | None:
    """A project is made a moment after its first runs arrive, and most servers take feedback without it."""
    with suppress(LangSmithError, ValueError, TypeError):
        return UUID(str(client.read_project(project_name=project).id))
    return None


def _runs(turn: Outgoing) -> list[dict[str, Any]]:
    runs: list[dict[str, Any]] = []
    for span in turn.spans:
        run_id, (start, end) = turn.id_of(span.number), turn.times_of(span)
        parent = None if span.parent is None else runs[span.parent]
        runs.append(
            {
                "id": run_id,
                "trace_id": turn.uuid,
                "parent_run_id": parent and parent["id"],
                "dotted_order": f"{parent['dotted_order'] + '.' if parent else ''}{start:%Y%m%dT%H%M%S%fZ}{run_id}",
                "name": turn.name_of(span),
                "run_type": _RUN_TYPES.get(span.kind, "chain"),
                "start_time": start,
                "end_time": end,
                "inputs": _named(span.inputs, "input"),
                "outputs": _named(span.outputs, "output") | _usage(span),
                "error": span.error,
                "tags": turn.tags,
                "extra": {"metadata": turn.metadata | ({"ls_model_name": span.name} if span.kind == "model" else {})},
            }
        )
    return runs


def _named(value: Any, name: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {name: value}


def _usage(span: Span) -> dict[str, Any]:
    if span.tokens_in is None or span.tokens_out is None:
        return {}
    tokens = {"input_tokens": span.tokens_in, "output_tokens": span.tokens_out}
    cost = {} if span.cost is None else {"total_cost": float(span.cost)}
    return {"usage_metadata": {**tokens, "total_tokens": sum(tokens.values()), **cost}}
