"""A web server on loopback that keeps the JSON which apprise posts to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Chat(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.said, self.status, self.location = [], 200, None
        self.url = f"json://127.0.0.1:{self.server_port}/very-secret"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def titles(self):
        return [each["title"].partition(": ")[2] for each in self.said]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.status == 200:
            self.server.said.append(posted)
        self.send_response(self.server.status)
        if self.server.location:
            self.send_header("location", self.server.location)
        self.end_headers()

    def log_message(self, *_):
        pass
