"""Keeping an address that a store's user typed away from the host's own network.

What is checked is the address that a socket is about to connect to, so neither a redirect nor a name that changes
its answer gets round it.
"""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from tminus.domain.addresses import Address, is_public, read_address, read_allowances
from tminus.domain.refusal import Refusal


class OutOfReach(Refusal, OSError):
    """Nothing was sent."""

    def __init__(self) -> None:
        # It names no address: a calendar's may be a secret, and what a name resolves to inside is the operator's.
        super().__init__(
            "That address is on the network of the machine that runs T-Minus, so it was not contacted. "
            "Whoever runs T-Minus can allow it with TMINUS_ALLOW_PRIVATE."
        )


class Network:
    """As much of the network as a store may reach."""

    def __init__(self, allow_private: str) -> None:
        self._allowances = read_allowances(allow_private)

    def addresses(self, host: str, port: int) -> list[str]:
        """Those of a host that may be reached. Connect to one of these, and not to the name again."""
        if allowed := [each for each in _resolve(host) if self._allows(read_address(each), port)]:
            return allowed
        raise OutOfReach

    def check(self, host: str, port: int) -> None:
        """For a form, to refuse at once what is private on its face. It looks no name up, and guards no connection."""
        with suppress(socket.gaierror):
            if host == "localhost" or _resolve(host, socket.AI_NUMERICHOST):
                self.addresses(host, port)

    @contextmanager
    def confined(self) -> Iterator[None]:
        """For a library that opens its own sockets: guards each connection that this thread makes meanwhile."""
        _watch_sockets()
        token = _confining.set(self)
        try:
            yield
        finally:
            _confining.reset(token)

    def _allows(self, address: Address, port: int) -> bool:
        for each in self._allowances:
            if each.port in (None, port) and address in (
                _addresses_of(each.place) if isinstance(each.place, str) else each.place
            ):
                return True
        return is_public(address) and not is_this_machine(address)


def is_this_machine(address: Address) -> bool:
    """Its own public address leads to it from inside the firewall. This asks the routing table, and sends nothing."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((str(address), 9))
        return read_address(probe.getsockname()[0]) == address
    return False


def _resolve(host: str, flags: int = 0) -> list[str]:
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)]
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "That is not a host's name") from None


def _addresses_of(name: str) -> list[Address]:
    with suppress(socket.gaierror):
        return [read_address(each) for each in _resolve(name)]
    return []


_confining: ContextVar[Network | None] = ContextVar("confining", default=None)


def _before_connecting(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("socket.connect", "socket.sendto") or (network := _confining.get()) is None:
        return
    # The check opens a socket of its own.
    token = _confining.set(None)
    try:
        target = arguments[1]
        # Given a name, the socket has looked it up already, and what it found cannot be seen from here.
        if not isinstance(target, tuple) or not network._allows(read_address(target[0]), target[1]):
            raise OutOfReach
    except ValueError:
        raise OutOfReach from None
    finally:
        _confining.reset(token)


@cache
def _watch_sockets() -> None:
    sys.addaudithook(_before_connecting)
