"""A scripted OpenAI-compatible endpoint on loopback. Its answers are built from the OpenAI client's own types."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai.types.chat import ChatCompletion


class ScriptedModel:
    def __init__(self):
        self.answers, self.requests, self.keys = [], [], set()
        script = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                script.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                script.keys.add(self.headers["authorization"])
                status, body = script.respond()
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def respond(self):
        if not self.answers:
            return 500, json.dumps({"error": {"message": "Out of order. Your key was sk-secret"}})
        answer = self.answers.pop(0)
        message = {"role": "assistant", "content": answer if isinstance(answer, str) else json.dumps(answer)}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        return 200, ChatCompletion(
            id="1", object="chat.completion", created=0, model="scripted", choices=[choice]
        ).to_json()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
