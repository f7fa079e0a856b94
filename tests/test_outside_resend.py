"""A real third party's MCP server, Resend's, in front of a mock of Resend's API."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from processes import eventually
from programs import resend_command
from test_order_status import ANN, ORDERS
from test_outside_tools import approved, tools

from tminus.actions import outside_tools as actions
from tminus.connectors import mcp_client
from tminus.domain.refusal import Refusal

KEY = "re_test_key"
MAIL = {"from": "hello@shop.example", "to": ["ann@example.com"], "subject": "Hello", "text": "Your mug is on its way."}
SENT = [(f"Bearer {KEY}", MAIL | {"reply_to": []})]
# It would listen on every interface.
ON_LOOPBACK = """import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (_, ready) {
  return listen.call(this, 0, "127.0.0.1", () => { console.log(this.address().port); ready(); });
};"""


@pytest.fixture(scope="session")
def resend():
    return resend_command()


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"object": "list", "has_more": False, "data": [{"id": "d1", "name": "shop.example"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.mails.append((self.headers["authorization"], body))
        if self.server.answering:
            self.answer({"id": "mail-1"})
        else:
            self.server.over.wait()

    def answer(self, value):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.mails, server.answering, server.over = [], True, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture(params=["program", "http"])
def connected(request, live, resend, mock, tmp_path):
    env = {"RESEND_BASE_URL": mock.url}
    if request.param == "program":
        actions.add_program_server(live.app, live.who, "resend", resend, env | {"RESEND_API_KEY": KEY})
        yield live
        return
    (tmp_path / "loopback.mjs").write_text(ON_LOOPBACK)
    command = [resend[0], "--import", tmp_path / "loopback.mjs", resend[1], "--http"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            actions.add_http_server(live.app, live.who, "resend", url, KEY)
            yield live
        finally:
            process.kill()


def test_all_77_tools_ask_first_and_an_approved_mail_goes_once(connected, mock):
    assert [each.read_only for each in tools(connected).values()] == [False] * 77
    with pytest.raises(Refusal, match=r"to\.0: 'Ann' does not match"):
        approved(connected, "resend__send-email", MAIL | {"to": ["Ann"]})
    outcome = approved(connected, "resend__send-email", MAIL)
    assert outcome.status == "done" and "mail-1" in outcome.text
    assert mock.mails == SENT
    actions.mark_tool(connected.app, connected.who, "resend__list-domains", "read-only")
    assert "shop.example" in actions.use_tool(connected.app, connected.who, "resend__list-domains", {}).result
    with pytest.raises(Refusal, match="cannot track parcels"):
        actions.mark_tool(connected.app, connected.who, "resend__send-email", "tracking")


def test_a_program_gets_none_of_our_secrets_and_one_that_is_no_server_is_not_added(live, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("TMINUS_SECRET_KEY", "ours")
    tell = [sys.executable, "-c", "import os, sys; print(os.environ, file=open(sys.argv[1], 'w'))", str(tmp_path / "e")]
    for command, env, why in (
        (tell, {"GIVEN": "theirs"}, "was not added"),
        (tell, {"GIVEN": "${OPENAI_API_KEY}"}, "a value without"),
        ([str(tmp_path / "none")], {}, "cannot be started"),
    ):
        with pytest.raises(Refusal, match=why):
            actions.add_program_server(live.app, live.who, "spy", command, env)
    assert "'theirs'" in (seen := (tmp_path / "e").read_text()) and "'ours'" not in seen


def test_a_program_that_hangs_is_ended_with_its_children(live, monkeypatch, tmp_path):
    monkeypatch.setattr(mcp_client, "LISTING_SECONDS", 0.5)
    os.mkfifo(pipe := tmp_path / "held")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        with pytest.raises(Refusal, match="did not answer within"):
            actions.add_program_server(live.app, live.who, "slow", ["sh", "-c", f"sleep 20 > {pipe}; true"], {})
        # The pipe ends only when the child that holds it has.
        eventually(lambda: held.read() == b"", seconds=10)


def test_a_call_under_way_when_tminus_is_killed_is_unknown_and_not_sent_again(home, terminal, resend, mock, tmp_path):
    terminal.run("init", "Shop", "--currency", "GBP", "--timezone", "Europe/London")
    add = ["outside", "add", "resend", "--env", "RESEND_API_KEY", "--env", f"RESEND_BASE_URL={mock.url}"]
    terminal.run(*add, "--", *resend, typed=KEY)
    proposal_id = terminal.json("outside", "call", "resend__send-email", json.dumps(MAIL))["proposal_id"]
    assert '"subject": "Hello"' in terminal.run("show", proposal_id)
    mock.answering = False
    approving = home.start("approve", proposal_id)
    eventually(lambda: mock.mails)
    approving.kill()
    approving.wait()
    mock.over.set()
    home.start("worker")
    eventually(lambda: terminal.json("outside", "calls")[0]["status"] == "unknown")
    assert mock.mails == SENT
    assert "is unknown" in terminal.run("status")

    assert "without asking" in terminal.run("outside", "mark", "resend__list-domains", "read-only")
    assert "77 tools" in terminal.run("outside", "refresh", "resend")
    assert terminal.json("outside", "tools", "resend__list-domains")[0]["read_only"]
    terminal.run("outside", "remove", "resend")
    assert terminal.json("outside", "list") == []
    (tmp_path / "orders.csv").write_text(ORDERS.replace("2027", "2020"))
    terminal.run("import", tmp_path / "orders.csv")
    assert "Tracking: UPS 1Z999" in terminal.run("order-status", "1001", ANN)
    assert terminal.attempt("order-status", "--message", "Where is #1001?").returncode == 1
