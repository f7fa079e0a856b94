"""Making any endpoint's answer safe to go on from."""

import math
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from langchain_core.messages.ai import UsageMetadata

from tminus.assistant import memory
from tminus.db.ids import new_id
from tminus.domain import words

UNREAD = "unreadable"
"""The one argument of a call whose JSON was broken."""


def tidy(answer: AIMessage, earlier: list[AnyMessage], prompt_tokens: int) -> AIMessage:
    """Some endpoints repeat or leave out ids, or report no usage.

    A call with broken JSON would end the turn, so it is passed on as a call, to be answered with an instruction.
    """
    taken = {each.tool_call_id for each in earlier if isinstance(each, ToolMessage)} | {None, ""}
    calls = []
    for name, arguments, call_id in (
        *((each["name"], each["args"], each["id"]) for each in answer.tool_calls),
        *((each["name"], {UNREAD: (each["args"] or "")[:500]}, each["id"]) for each in answer.invalid_tool_calls),
    ):
        calls.append(
            ToolCall(
                name=_plain(name or "unnamed"), args=_plain(arguments), id=new_id("c") if call_id in taken else call_id
            )
        )
        taken.add(calls[-1]["id"])
    tidied = AIMessage(
        _plain(answer.text), id=new_id("m"), tool_calls=calls, response_metadata=answer.response_metadata
    )
    wrote = memory.size(tidied)
    estimate = UsageMetadata(input_tokens=prompt_tokens, output_tokens=wrote, total_tokens=prompt_tokens + wrote)
    return tidied.model_copy(update={"usage_metadata": answer.usage_metadata or estimate})


def _plain(value: Any) -> Any:
    """Without what Postgres or a checkpoint cannot hold."""
    match value:
        case str():
            return words.plain(value)
        case dict():
            return {_plain(key): _plain(part) for key, part in value.items()}
        case list():
            return list(map(_plain, value))
        case float() | int() if not (-(2**63) < value < 2**63 and math.isfinite(value)):
            return str(value)
    return value
