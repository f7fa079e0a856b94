"""LangChain's steps, model calls and tool calls, as spans. Whatever runs inside a turn gets this handler by itself."""

import hashlib
import json
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphBubbleUp
from pydantic import BaseModel

from tminus.connectors.model import cost_of
from tminus.domain.traces import Span, SpanKind
from tminus.spans import RECORDER, Recorder


class Tracer(BaseCallbackHandler):
    run_inline = True

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._started: dict[UUID, Span] = {}
        self._under: dict[UUID | None, Span | None] = {}
        self._models: dict[UUID, dict[str, str]] = {}

    def _start(self, kind: SpanKind, name: str, inputs: Any, run_id: UUID, parent_run_id: UUID | None) -> None:
        # A turn inside this one inherits the handler, and has a story of its own.
        if RECORDER.get() is self._recorder:
            started = self._recorder.start(kind, name, inputs, self._under.get(parent_run_id))
            self._started[run_id] = self._under[run_id] = started

    def _end(self, run_id: UUID, outputs: Any = None, error: BaseException | None = None) -> Span | None:
        if ended := self._started.pop(run_id, None):
            ended.outputs = outputs
            self._recorder.end(ended, error)
        return ended

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **about: Any
    ) -> None:
        name = about.get("name") or ""
        is_node = any(tag.startswith("graph:step:") for tag in about.get("tags") or ())
        # Middleware runs as nodes with a dot in their names, around every model call.
        if is_node and name != "__start__" and "." not in name:
            plan = inputs.get("plan") if isinstance(inputs, dict) else None
            self._start("step", name, plan, run_id, parent_run_id)
        else:
            self._under[run_id] = self._under.get(parent_run_id)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if isinstance(error, GraphBubbleUp):
            self._end(run_id, "waits")
        else:
            self._end(run_id, error=error)

    def on_chat_model_start(
        self,
        serialized: dict[str, Any],
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        **about: Any,
    ) -> None:
        params = about.get("invocation_params") or {}
        model = str(params.get("model") or params.get("model_name") or "model")
        self._models[run_id] = {"model": model, "url": serialized.get("kwargs", {}).get("openai_api_base") or ""}
        prompt: dict[str, Any] = {"messages": convert_to_openai_messages(messages[0])}
        # A digest of each definition tells a recording that is stale, without keeping them all with every call.
        if tools := params.get("tools"):
            prompt["tools"] = {each["function"]["name"]: digest(each) for each in tools}
        if form := params.get("response_format"):
            is_class = isinstance(form, type) and issubclass(form, BaseModel)
            prompt["form"] = digest(form.model_json_schema() if is_class else form)
        self._start("model", model, prompt, run_id, parent_run_id)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        message: AIMessage = response.generations[0][0].message  # type: ignore[union-attr, assignment]
        calls = [
            {"id": each["id"], "name": each["name"], "arguments": each["args"]}
            for each in (*message.tool_calls, *message.invalid_tool_calls)
        ]
        ended = self._end(run_id, {"text": str(message.text)} | ({"calls": calls} if calls else {}))
        if ended and (used := message.usage_metadata):
            ended.tokens_in, ended.tokens_out = used["input_tokens"], used["output_tokens"]
            ended.cost = cost_of(self._models[run_id], used)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, error=error)

    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **about: Any
    ) -> None:
        given = about.get("inputs")
        self._start("tool", serialized["name"], input_str if given is None else given, run_id, parent_run_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        is_message = isinstance(output, ToolMessage)
        ended = self._end(run_id, output.content if is_message else output)
        if ended and is_message and output.status == "error":
            ended.outputs, ended.error = None, str(output.content)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, error=error)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


HANDLER = ContextVar[BaseCallbackHandler | None]("tracer", default=None)
register_configure_hook(HANDLER, inheritable=True)
