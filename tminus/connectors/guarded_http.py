"""httpx clients for an address that a store's user typed. Where they may not go, they raise `OutOfReach`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpcore
import httpx
from anyio import to_thread

from tminus.connectors.network import Network, OutOfReach


def client(network: Network, **options: Any) -> httpx.Client:
    def before(request: httpx.Request) -> None:
        _check_if_proxied(network, made, request.url)

    made = httpx.Client(**options)
    made.event_hooks["request"].append(before)
    _pool(made)._network_backend = _Backend(network)
    return made


def async_client(network: Network, **options: Any) -> httpx.AsyncClient:
    async def before(request: httpx.Request) -> None:
        await to_thread.run_sync(_check_if_proxied, network, made, request.url)

    made = httpx.AsyncClient(**options)
    made.event_hooks["request"].append(before)
    _pool(made)._network_backend = _AsyncBackend(network)
    return made


def _pool(made: Any) -> Any:
    """httpx has no argument for the back end of its pool. The tests fail if it moves."""
    return made._transport._pool


def _check_if_proxied(network: Network, made: httpx.Client | httpx.AsyncClient, url: httpx.URL) -> None:
    """The operator's proxy makes the connection itself, so only the name can be checked."""
    if made._transport_for_url(url) is not made._transport:
        with _looking_up(httpx.ConnectError):
            network.addresses(url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80))


@contextmanager
def _looking_up(failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except OutOfReach:
        raise
    except OSError as error:
        raise failure(str(error)) from None


class _Backend(httpcore.SyncBackend):
    def __init__(self, network: Network) -> None:
        self._network = network

    def connect_tcp(self, host: str, port: int, *more: Any, **options: Any) -> httpcore.NetworkStream:
        with _looking_up(httpcore.ConnectError):
            *others, last = self._network.addresses(host, port)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return super().connect_tcp(address, port, *more, **options)
        return super().connect_tcp(last, port, *more, **options)


class _AsyncBackend(httpcore.AnyIOBackend):
    def __init__(self, network: Network) -> None:
        self._network = network

    async def connect_tcp(self, host: str, port: int, *more: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        with _looking_up(httpcore.ConnectError):
            *others, last = await to_thread.run_sync(self._network.addresses, host, port)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await super().connect_tcp(address, port, *more, **options)
        return await super().connect_tcp(last, port, *more, **options)
