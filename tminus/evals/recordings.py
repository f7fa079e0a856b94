"""Recording a model's answers, serving them again, and telling when they no longer fit what is asked."""

import json
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tminus.domain.traces import Span
from tminus.evals.cases import OutsideReply, Reply
from tminus.tracing.callbacks import digest

_PARTS = {
    "instructions": "the prompt",
    "tools": "a tool's description or arguments",
    "form": "the form of the answer",
    "messages": "a question or a tool's result",
}


def replies_in(spans: Sequence[Span]) -> list[Reply]:
    return [_reply(span) for span in spans if span.kind == "model"]


def _reply(span: Span) -> Reply:
    messages = span.inputs["messages"]
    parts = {
        "instructions": [each for each in messages if each["role"] == "system"],
        "tools": span.inputs.get("tools"),
        "form": span.inputs.get("form"),
        "messages": [each for each in messages if each["role"] != "system"],
    }
    return Reply(
        prompt={name: digest(part) for name, part in parts.items() if part},
        model=span.name,
        tokens=None if span.tokens_in is None else (span.tokens_in, span.tokens_out or 0),
        failed=span.outputs is None,
        **(span.outputs or {}),
    )


def outside_replies_in(spans: Sequence[Span]) -> list[OutsideReply]:
    return [
        OutsideReply(tool=span.name, arguments=span.inputs, outcome=span.outputs, refusal=span.error)
        for span in spans
        if span.kind == "outside"
    ]


def staleness(recorded: Sequence[Reply], replayed: Sequence[Reply]) -> str | None:
    for number, (then, now) in enumerate(zip(recorded, replayed, strict=False), 1):
        if changed := [what for name, what in _PARTS.items() if then.prompt.get(name) != now.prompt.get(name)]:
            return f"model call {number} was recorded before a change to {' and '.join(changed)}"
    if len(recorded) != len(replayed):
        return f"the recording has {len(recorded)} model calls, and the run now makes {len(replayed)}"
    return None


class RecordedModel:
    """An OpenAI-compatible endpoint on loopback that gives `replies` in order, so the real client is what runs."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                status, kind, body = answer(self.rfile.read(int(self.headers["content-length"])))
                self.send_response(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def _answer(self, request: bytes) -> tuple[int, str, str]:
        reply = self.replies.pop(0) if self.replies else Reply(failed=True)
        if reply.failed:
            # A status that the client does not try again.
            return 400, "application/json", json.dumps({"error": {"message": "No answer was recorded."}})
        calls = [
            {"index": index, "id": call.id, "type": "function", "function": {"name": call.name, "arguments": given}}
            for index, call in enumerate(reply.calls)
            for given in [call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)]
        ]
        message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        answer: dict[str, Any] = {"id": "recorded", "created": 0, "model": reply.model}
        if reply.tokens:
            read, wrote = reply.tokens
            answer["usage"] = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        if not json.loads(request).get("stream"):
            whole = answer | {"object": "chat.completion", "choices": [choice | {"message": message}]}
            return 200, "application/json", json.dumps(whole)
        chunk = answer | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return 200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
