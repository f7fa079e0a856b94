"""Checks on what a merchant types to connect a store, and on the signature of a webhook."""

import base64
import hmac
import ipaddress
from collections.abc import Mapping, Sequence

import httpx

from tminus.connectors.platforms.platform import Credential, PlatformError


def filled_in(fields: Sequence[Credential], values: Mapping[str, str]) -> dict[str, str]:
    """Every field, trimmed, and empty where it was left out."""
    given = {field.name: values.get(field.name, "").strip() for field in fields}
    for field in fields:
        value = given[field.name]
        if field.required and not value:
            raise PlatformError(f'Fill in "{field.label}".')
        # The HTTP library would quote such a value in its error.
        if field.secret and not all("!" <= character <= "~" for character in value):
            raise PlatformError(f'"{field.label}" has a space or an unusual character in it. Copy it again.')
    return given


def secrets_in(fields: Sequence[Credential], given: Mapping[str, str]) -> list[str]:
    return [given[field.name] for field in fields if field.secret]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_private(url: httpx.URL) -> bool:
    """Whether what is sent there is safe from being read on the way."""
    return url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))


def shop_address(typed: str) -> httpx.URL:
    """The refusals do not repeat what was typed, which may hold a key."""
    try:
        url = httpx.URL(typed if "://" in typed else f"https://{typed}")
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if not url.host or "%" in url.host or url.userinfo or url.query or url.fragment:
        raise PlatformError("That is not a shop's address. Give it as https://example.com, with no key or password.")
    if not is_private(url):
        raise PlatformError("The address must start with https://, or the keys would travel unencrypted.")
    return url


def location_named(typed: str, names: Mapping[str, str]) -> str:
    """The id of the location with that name or id. Of a Shopify id, the number at its end will do."""
    for id, name in names.items():
        if typed in (id, id.rpartition("/")[2]) or typed.casefold() == name.casefold():
            return id
    raise PlatformError(f'The shop has no location "{typed}". It has: {", ".join(sorted(names.values()))}.')


def is_signed(key: str, message: bytes, signature: str | None) -> bool:
    """All three platforms sign with HMAC-SHA256, in base64. Anyone can sign with an empty key."""
    expected = base64.b64encode(hmac.digest(key.encode(), message, "sha256"))
    return bool(key) and hmac.compare_digest(expected, (signature or "").encode(errors="replace"))
