"""Which network addresses are the public internet's, and which others the operator has allowed."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Protocol assignments, which Python's own list has only in part, and Azure's agent on every one of its machines.
_LOOK_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))
_WITH_PORT = re.compile(r"(?:\[(?P<six>.+)\]|(?P<other>[^:]+))(?::(?P<port>\d{1,5}))?")


def read_address(text: str) -> Address:
    """An IPv4 address in one of IPv6's wrappings is that IPv4 address."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global and address.teredo is None
    return address.is_global and not address.is_multicast and not any(address in each for each in _LOOK_PUBLIC)


@dataclass(frozen=True)
class Allowance:
    place: IPv4Network | IPv6Network | str
    """A range of addresses, or a host's name."""
    port: int | None


def read_allowances(text: str) -> tuple[Allowance, ...]:
    """From `localhost:11434, 192.168.1.0/24, [::1]:25`."""
    return tuple(_allowance(each) for each in text.lower().replace(",", " ").split())


def _allowance(text: str) -> Allowance:
    parts = _WITH_PORT.fullmatch(text)
    place, port = (parts["six"] or parts["other"], parts["port"]) if parts else (text, None)
    is_name = re.fullmatch(r"[a-z0-9_.-]*[a-z][a-z0-9_.-]*", place)
    return Allowance(place if is_name else ip_network(place, strict=False), int(port) if port else None)
