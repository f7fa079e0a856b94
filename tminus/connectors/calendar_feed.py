"""Fetching a subscribed calendar. Its address may be its only protection, so no message repeats it."""

import httpx

from tminus.connectors import guarded_http
from tminus.connectors.network import Network
from tminus.domain.refusal import Refusal

LARGEST_CALENDAR = 20 * 2**20


def fetch(network: Network, url: str) -> str:
    try:
        with (
            guarded_http.client(network, timeout=30, follow_redirects=True) as http,
            http.stream("GET", url) as response,
        ):
            if response.is_error:
                raise Refusal(f"The calendar's server answered {response.status_code}.")
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LARGEST_CALENDAR:
                    raise Refusal(f"The calendar is larger than the limit of {LARGEST_CALENDAR // 2**20} MB.")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Refusal(f"The calendar cannot be reached ({type(error).__name__}).") from None
    return content.decode("utf-8-sig", errors="replace")
