"""A stand-in's HTTP side, and the ways in which a test can make it misbehave."""

import base64
import hmac
import json
import threading
import traceback
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from standins.store import Store


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}


def signature(key, message):
    return base64.b64encode(hmac.digest(key.encode(), message, "sha256")).decode()


class StandIn(Store):
    """A subclass gives `values`, `webhook`, `is_write`, `throttled` and `answer`.

    An answer is (status, body) or (status, body, headers). An exception in `answer`, such as a failed check against
    the platform's published material, fails the test when the stand-in closes.
    """

    def __init__(self, currency):
        super().__init__(currency)
        self.requests = self.writes = 0
        self.hooks = []
        self.revoked = False
        self.before_write = lambda: None
        """Called between a connector's comparing and its writing."""
        self.intercept = lambda request: None
        """May return an answer to give in place of the platform's."""
        self._throttled, self._failing, self._drop_at, self._meanwhile = 0, False, None, None
        self._faults, self._lock = [], threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._failing = True
        self._server.shutdown()
        self._server.server_close()
        assert not self._faults, self._faults[0]

    def throttle(self, n):
        """The next n requests are told to slow down."""
        self._throttled = n

    def drop_connection(self, after_writes=0, meanwhile=lambda: None):
        """That many more writes are answered. The next is applied, and its connection is cut before the answer."""
        self._drop_at, self._meanwhile = self.writes + after_writes + 1, meanwhile

    def fail(self, failing=True):
        self._failing = failing

    def expire_token(self):
        """Does nothing on a platform whose keys never expire."""

    def serve(self, request):
        with self._lock:
            self.requests += 1
            try:
                return self._serve(request)
            except Exception:
                self._faults.append(traceback.format_exc())
                return 400, {"message": self._faults[-1]}

    def _serve(self, request):
        if self._failing:
            return 500, b"<h1>Internal Server Error</h1>"
        if answer := self.intercept(request):
            return answer
        if self._throttled:
            self._throttled -= 1
            return self.throttled(request)
        if not self.is_write(request):
            return self.answer(request)
        self.writes += 1
        self.before_write()
        answer = self.answer(request)
        if self.writes != self._drop_at:
            return answer
        self._meanwhile()
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        target = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        if len(sent) < int(self.headers.get("content-length", 0)):
            # Its sender was killed halfway, and no server acts on half a request.
            self.close_connection = True
            return
        request = Request(self.command, target.path, dict(parse_qsl(target.query)), self.headers, sent)
        answer = self.server.standin.serve(request)
        if answer is None:
            self.close_connection = True
            return
        status, body, headers = (*answer, {})[:3]
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "content-length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
