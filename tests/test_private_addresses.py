"""An address that a store's user types stays off the host's own network. Every server here is the test's own."""

import asyncio
import socket
import threading
import urllib.request
from contextlib import ExitStack
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address, IPv6Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_server import ScriptedModel
from shop import Shop

from tminus.actions import connections
from tminus.actions.checks import check
from tminus.app import open_app
from tminus.config import Config, read_config
from tminus.connectors import guarded_http
from tminus.connectors.calendar_feed import fetch
from tminus.connectors.network import Network, OutOfReach, is_this_machine
from tminus.domain.addresses import Allowance, is_public, read_address, read_allowances
from tminus.domain.refusal import Refusal

PRIVATE = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16"
PRIVATE_SIX = "::/96 64:ff9b:1::/48 2001::/32 fc00::/7 fe80::/10 fec0::/10 ff00::/8"


def within(ranges):
    return st.sampled_from(ranges.split()).flatmap(lambda each: st.ip_addresses(network=each))


def wrapped(address: IPv4Address):
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    return [str(address), f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)]


@given(within(f"{PRIVATE} 198.18.0.0/15 224.0.0.0/3"), within(PRIVATE_SIX))
def test_no_private_address_is_public_in_any_wrapping(four, six):
    assert not any(is_public(read_address(each)) for each in [*wrapped(four), f"::{four}", str(six), f"{six}%eth0"])


@given(within("11.0.0.0/8 23.0.0.0/8 172.32.0.0/12"), within("2600::/12 2a00::/12"))
def test_public_addresses_are_public(four, six):
    assert all(is_public(read_address(each)) for each in [*wrapped(four), str(six)])


def test_the_operator_allows_names_addresses_and_ranges_each_with_a_port_or_without(monkeypatch):
    assert read_allowances("Ollama:11434, 10.1.2.3/8 [::1]:25,fd00::/8") == (
        Allowance("ollama", 11434),
        Allowance(ip_network("10.0.0.0/8"), None),
        Allowance(ip_network("::1"), 25),
        Allowance(ip_network("fd00::/8"), None),
    )
    monkeypatch.setenv("TMINUS_ALLOW_PRIVATE", "http://localhost:11434")
    with pytest.raises(Refusal, match="TMINUS_ALLOW_PRIVATE is not valid"):
        read_config()


def test_the_machine_knows_an_address_of_its_own():
    assert is_this_machine(read_address("127.0.0.1")) and not is_this_machine(read_address("127.0.0.2"))


class Site(ThreadingHTTPServer):
    """Counts its connections, and redirects to whatever follows a question mark."""

    connections = 0

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            onward = self.path.partition("?")[2]
            self.send_response(302 if onward else 200)
            self.send_header("location", onward)
            self.end_headers()
            self.wfile.write(self.headers["host"].encode())

        def log_message(self, *_):
            pass

    def __init__(self, host, port=0):
        super().__init__((host, port), self.Handler)
        self.url = f"http://{host}:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def sites():
    """One that the tests allow, and one on the same port that they do not."""
    with ExitStack() as stack:
        allowed = stack.enter_context(Site("127.0.0.1"))
        yield allowed, stack.enter_context(Site("127.0.0.2", allowed.server_port))


def by_sync(network, url):
    return fetch(network, url)


def by_async(network, url):
    async def get():
        async with guarded_http.async_client(network, follow_redirects=True) as http:
            return (await http.get(url)).text

    return asyncio.run(get())


def by_a_library_of_its_own(network, url):
    try:
        with network.confined(), urllib.request.urlopen(url) as response:
            return response.read().decode()
    except urllib.error.URLError as error:
        raise error.reason from None


every_way = pytest.mark.parametrize("get", [by_sync, by_async, by_a_library_of_its_own])


@every_way
def test_loopback_is_out_of_reach_however_it_is_spelled(sites, get):
    for host in ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f000001", "[::ffff:127.0.0.1]"]:
        with pytest.raises(OutOfReach):
            get(Network(""), f"http://{host}:{sites[0].server_port}/")
    assert sites[0].connections == 0


@every_way
def test_what_the_operator_allows_is_reached_and_a_redirect_out_of_it_is_not_followed(sites, get):
    (allowed, inner), port = sites, sites[0].server_port
    assert get(Network(f"localhost:{port}"), f"{allowed.url}?{allowed.url}") == f"127.0.0.1:{port}"
    with pytest.raises(OutOfReach):
        get(Network(f"127.0.0.1:{port + 1}"), allowed.url)
    with pytest.raises(OutOfReach):
        get(Network("127.0.0.1"), f"{allowed.url}?{inner.url}")
    assert (allowed.connections, inner.connections) == (3, 0)


@every_way
def test_a_name_that_changes_its_answer_is_held_to_the_one_that_was_checked(sites, get, monkeypatch):
    (allowed, inner), real, answers = sites, socket.getaddrinfo, iter(["127.0.0.1"])

    def changing(host, *more, **options):
        return real(next(answers, "127.0.0.2") if host == "shop.test" else host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", changing)
    name = f"shop.test:{allowed.server_port}"
    assert get(Network("127.0.0.1"), f"http://{name}/") == name
    with pytest.raises(OutOfReach):
        get(Network("127.0.0.1"), f"http://{name}/")
    assert inner.connections == 0


@pytest.mark.parametrize("get", [by_sync, by_async])
def test_the_operators_proxy_is_used_but_not_for_a_private_address(sites, get, monkeypatch):
    allowed, proxy = sites
    monkeypatch.setenv("http_proxy", proxy.url)
    get(Network("127.0.0.1"), allowed.url)
    with pytest.raises(OutOfReach):
        get(Network(""), allowed.url)
    assert (allowed.connections, proxy.connections) == (0, 1)


@pytest.fixture
def strict(live, tmp_path):
    """A store whose operator allows nothing."""
    with open_app(live.app.config.model_copy(update={"allow_private": ""}), live.clock) as app:
        yield Shop(app, tmp_path, clock=live.clock)


def test_nothing_private_is_allowed_by_default(monkeypatch):
    monkeypatch.delenv("TMINUS_ALLOW_PRIVATE")
    assert Config().allow_private == ""


def test_no_form_connects_a_store_to_a_private_address(strict, sites):
    app, who, site = strict.app, strict.who, sites[0]
    for connect in (
        lambda: connections.subscribe_to_calendar(app, who, site.url, False),
        lambda: connections.connect_model(app, who, "small", site.url, ""),
        lambda: connections.connect_mail(app, who, "localhost", str(site.server_port), "", ""),
        lambda: connections.connect_platform(app, who, "square", {"address": site.url, "access_token": "a"}),
        lambda: connections.connect_platform(app, who, "shopify", {"shop": site.url, "access_token": "a"}),
        lambda: connections.connect_platform(
            app, who, "woocommerce", {"address": site.url, "consumer_key": "a", "consumer_secret": "b"}
        ),
    ):
        with pytest.raises(OutOfReach, match="TMINUS_ALLOW_PRIVATE"):
            connect()
    assert site.connections == 0


def test_what_was_saved_earlier_is_guarded_too_but_the_operators_own_servers_are_not(strict, sites, monkeypatch):
    site, lenient = sites[0], replace(strict.app, config=Config(home=strict.app.config.home))
    assert check(strict.app, strict.id, "mail").failed is None
    with ScriptedModel() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        with open_app(strict.app.config.model_copy(update={"model": "small"})) as app:
            check(app, strict.id, "model")
        assert model.requests
    connections.connect_mail(lenient, strict.who, "127.0.0.1", str(site.server_port), "", "")
    connections.connect_model(lenient, strict.who, "small", site.url, "")
    for part in ("mail", "model"):
        assert "TMINUS_ALLOW_PRIVATE" in check(strict.app, strict.id, part).failed
    assert site.connections == 0
