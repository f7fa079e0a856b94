"""What happens around each model call and tool call of a turn: the caps, the context window and the transcript."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from tminus.assistant import memory
from tminus.assistant.answers import UNREAD, tidy
from tminus.assistant.found import as_text, error
from tminus.assistant.tool import Call
from tminus.assistant.toolbox import Toolbox
from tminus.connectors import model
from tminus.db import conversations, usage
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.figures import unchecked
from tminus.domain.refusal import Refusal
from tminus.domain.settings import StoreSettings
from tminus.spans import span

MOST_CALLS_AT_ONCE = 8
PATIENCE_SECONDS = 120
"""For the first word, which a local model may take long over."""
_DRAFT_EVERY_SECONDS = 0.1


def refuse_past_daily_caps(tx: Tx, used: usage.Used) -> None:
    settings = tx.store.settings
    for name, is_reached in (
        ("assistant_daily_spend", used.cost >= settings.assistant_daily_spend),
        ("assistant_daily_tokens", used.tokens >= settings.assistant_daily_tokens),
    ):
        if is_reached:
            raise Refusal(f"The assistant has reached today's cap. Ask tomorrow, or raise {name} under Settings.")


class _Draft(BaseCallbackHandler):
    """Keeps the answer so far in the conversation's row, where any process can show it."""

    def __init__(self, call: Call, conversation_id: str) -> None:
        self._call, self._id, self._text, self._saved_at = call, conversation_id, "", 0.0

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        self._text += str(token)
        if token and time.monotonic() > self._saved_at + _DRAFT_EVERY_SECONDS:
            with self._call.app.db.write(self._call.store_id) as tx:
                conversations.set_draft(tx, self._id, words.plain(self._text))
            self._saved_at = time.monotonic()


class Steps(AgentMiddleware):
    def __init__(
        self, call: Call, conversation_id: str, toolbox: Toolbox, chosen: Mapping[str, str], settings: StoreSettings
    ) -> None:
        self._call, self._id, self._toolbox = call, conversation_id, toolbox
        self._chosen, self._settings, self._db = chosen, settings, call.app.db
        self._steps = self._tokens = 0
        self._bound = toolbox.bound()
        self._bound_text = as_text({"tools": self._bound})

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> AIMessage:
        self._refuse_past_caps()
        self._steps += 1
        system = request.system_prompt or ""
        fixed = memory.tokens_in(system + self._bound_text)
        messages = memory.fit(request.messages, self._settings.assistant_context - model.LONGEST_ANSWER_TOKENS - fixed)
        if messages is None:
            raise Refusal("This does not fit the model's context. Ask more briefly, or raise assistant_context.")
        streaming = {"streaming": True, "callbacks": [_Draft(self._call, self._id)]}
        request = request.override(
            model=request.model.model_copy(update=streaming),
            messages=messages,
            tools=list(self._bound),
            tool_choice="none" if self._steps == self._settings.assistant_steps else None,
            model_settings={"timeout": PATIENCE_SECONDS},
        )
        try:
            (answer,) = handler(request).result
        except Exception as failure:
            raise Refusal(
                f"The model was asked, but {str(model.failed(failure)).rstrip('.')}. Ask again, or check the "
                "model under Set-up. Your plans and proposals are not affected."
            ) from None
        assert isinstance(answer, AIMessage)
        answer = tidy(answer, request.state["messages"], fixed + sum(map(memory.size, messages)))
        self._record(answer, system, request.state["messages"])
        return answer

    def wrap_tool_call(self, request: ToolCallRequest, handler: object) -> ToolMessage:
        asked = request.tool_call
        asking = next(each for each in reversed(request.state["messages"]) if isinstance(each, AIMessage))
        position = [each["id"] for each in asking.tool_calls].index(asked["id"])
        name, arguments = self._toolbox.unwrap(asked["name"], asked["args"].get(UNREAD, asked["args"]))
        with self._db.write(self._call.store_id) as tx:
            entry_id = conversations.add(tx, self._id, "tool", name[:100], {"arguments": arguments})
        if position < MOST_CALLS_AT_ONCE:
            with span("tool", name[:100], arguments) as traced:
                result = self._toolbox.call(replace(self._call, key=f"{asking.id}:{position}"), name, arguments)
                traced.answer(result)
        else:
            result = error(f"Make {MOST_CALLS_AT_ONCE} calls at most in one go. Call this again if you still need it.")
        with self._db.write(self._call.store_id) as tx:
            conversations.set_details(tx, self._id, entry_id, {"arguments": arguments, "result": result})
        return ToolMessage(
            as_text(result), tool_call_id=asked["id"], status="error" if "error" in result else "success"
        )

    def _refuse_past_caps(self) -> None:
        with self._db.read(self._call.store_id) as tx:
            conversations.get(tx, self._id)
            refuse_past_daily_caps(tx, usage.on_day(tx, "assistant", self._db.clock()))
        for name, spent in (("assistant_steps", self._steps), ("assistant_tokens", self._tokens)):
            if spent >= (cap := getattr(self._settings, name)):
                raise Refusal(f"The assistant stopped at its cap for one answer ({name}: {cap:,}). Tell it to go on.")

    def _record(self, answer: AIMessage, system: str, earlier: list[AnyMessage]) -> None:
        used = answer.usage_metadata
        assert used is not None
        self._tokens += used["total_tokens"]
        with self._db.write(self._call.store_id) as tx:
            usage.add(tx, "assistant", self._db.clock(), used["total_tokens"], model.cost_of(self._chosen, used))
            if answer.text:
                figures = unchecked(answer.text, [each.text for each in earlier if each.type != "ai"], system)
                blind = not (answer.tool_calls or any(each.type == "tool" for each in earlier))
                conversations.add(tx, self._id, "answer", answer.text, {"unchecked": figures, "blind": blind})
            if answer.response_metadata.get("finish_reason") == "length" and not answer.tool_calls:
                conversations.add(tx, self._id, "problem", "The answer was cut short at its longest. Tell it to go on.")
        if not (answer.text or answer.tool_calls):
            raise Refusal("The model answered with nothing. Ask again, in other words.")
