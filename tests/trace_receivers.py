"""LangSmith and an OTLP collector on loopback. What they get is read with the services' own schemas."""

import json
import threading
import uuid
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from langsmith import schemas
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

CREATED = "2027-01-01T00:00:00Z"
PROJECT = str(uuid.UUID(int=7))


class Receiver:
    def __init__(self):
        self.runs, self.feedback, self.spans, self.datasets, self.examples = {}, [], [], {}, {}
        self.raw, self.headers, self.status, self.answering = b"", {}, 200, threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                receiver.answering.wait()
                status, answer = (200, receiver.take(self, body)) if receiver.status == 200 else (receiver.status, {})
                self.send_response(status)
                self.end_headers()
                self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

            do_GET = do_POST = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None if not self.answering.is_set() else print("A request failed")
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def take(self, request, body):
        path, query = urlsplit(request.path).path, parse_qs(urlsplit(request.path).query)
        self.raw += body
        self.headers[path] = request.headers
        if path.endswith("/v1/traces"):
            (resource,) = ExportTraceServiceRequest.FromString(body).resource_spans
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
            return None
        if path == "/runs/multipart":
            for run_id, run in _records(request, body, "post.").items():
                schemas.RunBase(**run)
                self.runs[run_id] = run
        if path == "/feedback":
            self.feedback.append(schemas.FeedbackCreate(**json.loads(body)))
        if path == "/sessions":
            return [{"id": PROJECT, "start_time": CREATED, "tenant_id": PROJECT, "reference_dataset_id": None}]
        if path == "/info":
            return {"version": "0.12.0", "instance_flags": {"dataset_examples_multipart_enabled": True}}
        return self._keep_data_sets(request, path, query, body)

    def _keep_data_sets(self, request, path, query, body):
        if (request.command, path) == ("POST", "/datasets"):
            made = {**json.loads(body), "id": str(uuid.uuid4()), "created_at": CREATED}
            return self.datasets.setdefault(made["name"], made)
        if path == "/datasets":
            return [each for name, each in self.datasets.items() if name in query["name"]]
        if path.startswith("/v1/platform/datasets/"):
            sent = _records(request, body, "")
            assert all((key in self.examples) == (request.command == "PATCH") for key in sent)
            for key, example in sent.items():
                self.examples[key] = {**example, "id": key, "dataset_id": path.split("/")[4], "created_at": CREATED}
            return {"count": len(sent), "example_ids": list(sent)}
        if path == "/examples":
            skip, most = int(query["offset"][0]), int(query["limit"][0])
            return [each for each in self.examples.values() if each["dataset_id"] in query["dataset"]][skip:][:most]
        return {}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


def _records(request, body, prefix):
    """The parts `ID` and `ID.field` of a multipart body, put together."""
    records = {}
    message = BytesParser().parsebytes(f"content-type: {request.headers['content-type']}\r\n\r\n".encode() + body)
    for part in message.get_payload():
        key, _, field = part.get_param("name", header="content-disposition").removeprefix(prefix).partition(".")
        value = json.loads(part.get_payload(decode=True))
        records.setdefault(key, {}).update({field: value} if field else value)
    return records


def attributes(span):
    def plain(value):
        kind = value.WhichOneof("value")
        return [plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)

    return {each.key: plain(each.value) for each in span.attributes}
