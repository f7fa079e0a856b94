"""WooCommerce's way of asking: pages of 100, and errors in WordPress's shape."""

import html
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import count

import httpx

from tminus.connectors.platforms.client import Client, Json
from tminus.connectors.platforms.platform import PlatformError
from tminus.connectors.platforms.values import stamp
from tminus.connectors.platforms.writing import batches

PAGE = 100
ROOT = "wp-json/wc/v3/"


class NoSuchRoute(PlatformError):
    pass


def changed_since(since: datetime | None) -> dict[str, str]:
    if since is None:
        return {}
    # The filter is exclusive and counts whole seconds. With a Z, WordPress would move it into the site's own zone.
    return {"modified_after": stamp(since - timedelta(seconds=1)).removesuffix("Z"), "dates_are_gmt": "true"}


def reason(error: Json) -> str:
    return html.unescape(str(error.get("message", "no reason")))


class Api:
    def __init__(self, client: Client) -> None:
        self.client = client

    def send(self, method: str, path: str, body: Json = None, **params: str) -> Json:
        """Raises `Unsure` when the answer is lost."""
        return self.client.send(method, ROOT + path, self._read, json=body, params=params)[0]

    def get(self, path: str, **params: str) -> Json:
        return self._get(ROOT + path, params)[0]

    def site_name(self) -> str:
        return html.unescape(self._get("wp-json/", {"_fields": "name"})[0]["name"])

    def pages(self, path: str, fields: str, **params: str) -> Iterator[Json]:
        """By id, so that an edit during the reading moves nothing from one page to another.

        The edit context gives prices as they are stored, not as a pricing or currency plugin would show them.
        """
        params = {"orderby": "id", "order": "asc", "context": "edit", "_fields": fields, "per_page": str(PAGE)} | params
        for page in count(1):
            records, last_page = self._get(ROOT + path, params | {"page": str(page)})
            yield from records
            if page >= last_page if last_page is not None else len(records) < PAGE:
                return

    def by_id(self, path: str, fields: str, ids: Iterable[int | str]) -> Iterator[Json]:
        for batch in batches(ids, PAGE):
            yield from self.pages(path, fields, include=",".join(map(str, batch)))

    def _get(self, path: str, params: dict[str, str]) -> tuple[Json, int | None]:
        return self.client.persist(partial(self.client.send, "GET", path, self._read, params=params))

    def _read(self, response: httpx.Response) -> tuple[Json, int | None]:
        body, pages = self.client.json(response), response.headers.get("x-wp-totalpages")
        if response.is_success:
            return body, int(pages) if pages else None
        if body.get("code") == "rest_no_route":
            raise NoSuchRoute("WooCommerce's API is not at this address. Check that the plugin is active there.")
        if response.status_code in (401, 403):
            raise self.client.refusal(f"{reason(body)} Check the key, its permissions, and that the shop uses https.")
        raise self.client.refusal(reason(body))
