"""Keeping a conversation inside the model's context window."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

_BYTES_A_TOKEN = 2.5
"""Fewer than prose has, since figures and JSON take more tokens."""
_FORGOTTEN = '{"about":"No longer shown. Call the tool again if you need it."}'
_TOO_LONG = '{"error":"There is no room for this result. Ask more narrowly, with one call at a time."}'


def tokens_in(text: str) -> int:
    return int(len(text.encode()) / _BYTES_A_TOKEN)


def size(message: AnyMessage) -> int:
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    return 8 + tokens_in(message.text + (json.dumps(calls, ensure_ascii=False) if calls else ""))


def fit(messages: Sequence[AnyMessage], room: int) -> list[AnyMessage] | None:
    """Gives up, as far as it must: earlier turns' tool results, earlier turns, and then this turn's results.

    No result is ever parted from its call, which providers refuse. `None` if even that is not enough.
    """
    kept = dict(enumerate(messages))
    asked = [index for index, each in kept.items() if isinstance(each, HumanMessage)]
    starts = [index for index in asked if not isinstance(kept.get(index - 1), HumanMessage)]
    last_call = max((index for index, each in kept.items() if isinstance(each, AIMessage)), default=0)
    over = sum(map(size, messages)) - room

    def blank(indexes: range, over: int) -> int:
        for index in indexes:
            if over > 0 and isinstance(old := kept[index], ToolMessage):
                new = old.model_copy(update={"content": _TOO_LONG if index > last_call else _FORGOTTEN})
                if (saved := size(old) - size(new)) > 0:
                    kept[index], over = new, over - saved
        return over

    over = blank(range(starts[-1]), over)
    # Questions that a failing model left unanswered pile up, so each of those can go too.
    for cut in (*starts, *(index for index in asked if index > starts[-1])):
        if over > 0:
            over -= sum(size(kept.pop(index)) for index in list(kept) if index < cut)
    over = blank(range(asked[-1], len(messages)), over)
    return list(kept.values()) if over <= 0 else None
