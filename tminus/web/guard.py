"""The names that the web app answers to, and the headers that every response carries."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tminus.app import App
from tminus.db import stores

_HEADERS = {
    "content-security-policy": "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}
_UNKNOWN_HOST = (
    "T-Minus does not answer to this name. Whoever runs it can set TMINUS_PUBLIC_URL, or add to TMINUS_ALLOWED_HOSTS."
)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                headers.setdefault("cache-control", "no-cache" if scope["path"].startswith("/static/") else "no-store")
                if scope["scheme"] == "https":
                    headers.setdefault("strict-transport-security", "max-age=31536000")
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        host = Headers(scope=scope).get("host", "").lower()
        urls = await _own_urls(scope["app"].state.app, _name_in(host))
        # A proxy that ends TLS need not say so: the address that people were given does.
        if any(urlsplit(url)[:2] == ("https", host) for url in urls):
            scope["scheme"] = "https"
        await (self._app if urls else PlainTextResponse(_UNKNOWN_HOST, 400))(scope, receive, with_headers)


def _name_in(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


async def _own_urls(app: App, name: str) -> list[str]:
    """Those under which this name is ours. Another site can point its name at us, but it cannot be an IP address."""
    if not name:
        return []
    if urlsplit(public := str(app.config.public_url or "")).hostname == name:
        return [public]
    if name in ("localhost", *app.config.allowed_hosts.lower().replace(",", " ").split()) or _is_address(name):
        return [f"http://{name}"]
    return [url for url in await run_in_threadpool(stores.public_urls, app.db, name) if urlsplit(url).hostname == name]


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
