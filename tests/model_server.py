"""A scripted OpenAI-compatible endpoint on loopback. Its answers are built from the OpenAI client's own types.

Each of `answers` is text, a dict (sent as JSON text), a list of `call(...)`s, or a function from the request's messages
to one of those. With none left, it answers 500.
"""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai.types.chat import ChatCompletion, ChatCompletionChunk


def call(tool, arguments=None, /, **more):
    """Text as `arguments` is sent as it is, however malformed."""
    return {"name": tool, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments or more)}


class ScriptedModel:
    def __init__(self, name="scripted"):
        self.name, self.answers, self.requests, self.keys, self._ids = name, [], [], set(), itertools.count(1)
        self.pause_before = {}
        """An event to wait for, by the word that a streamed answer is to stop at."""
        script = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                script.requests.append(request)
                script.keys.add(self.headers["authorization"])
                status, body = script.respond(request)
                self.send_response(status)
                streams = status == 200 and request.get("stream")
                self.send_header("content-type", "text/event-stream" if streams else "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                for part in re.split("(?<=\n\n)", body):
                    for word, go_on in script.pause_before.items():
                        if word in part:
                            go_on.wait(60)
                    self.wfile.write(part.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def respond(self, request):
        if not self.answers:
            return 500, json.dumps({"error": {"message": "Out of order. Your key was sk-secret"}})
        answer = self.answers.pop(0)
        answer = answer(request["messages"]) if callable(answer) else answer
        if isinstance(answer, list):
            calls = [{"id": f"call_{next(self._ids)}", "type": "function", "function": each} for each in answer]
            message, finish = {"role": "assistant", "tool_calls": calls}, "tool_calls"
        else:
            text = answer if isinstance(answer, str) else json.dumps(answer)
            message, finish = {"role": "assistant", "content": text}, "stop"
        read, wrote = len(json.dumps(request)) // 4, len(json.dumps(message)) // 4
        usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        about = {"id": f"answer_{next(self._ids)}", "created": 0, "model": self.name}
        if not request.get("stream"):
            choice = {"index": 0, "finish_reason": finish, "message": message}
            return 200, ChatCompletion(object="chat.completion", choices=[choice], usage=usage, **about).to_json()
        deltas = [{"content": word} for word in re.findall(r"\s*\S+", message.get("content", ""))]
        deltas += [{"tool_calls": [{"index": at, **each}]} for at, each in enumerate(message.get("tool_calls", ()))]
        parts = [{"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]} for delta in deltas]
        parts += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}, {"choices": [], "usage": usage}]
        chunks = (ChatCompletionChunk(object="chat.completion.chunk", **about, **part) for part in parts)
        return 200, "".join(f"data: {chunk.to_json(indent=None)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
