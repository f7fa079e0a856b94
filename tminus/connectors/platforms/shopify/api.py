"""Shopify's way of asking: tokens, throttling by cost, pages and bulk exports."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial

import httpx

from tminus.connectors.platforms.client import Client, Json, Throttled, Unsure, pause
from tminus.connectors.platforms.platform import PlatformError
from tminus.connectors.platforms.values import stamp

VERSION = "2026-10"
TOKEN_HEADER = "x-shopify-access-token"
EXPORT_PATIENCE = 4 * 3600

START_EXPORT = """mutation ($query: String!, $grouped: Boolean!) {
  bulkOperationRunQuery(query: $query, groupObjects: $grouped) { bulkOperation { id } userErrors { code message } }
}"""
EXPORT_STATUS = "query ($id: ID!) { bulkOperation(id: $id) { status errorCode url } }"


class _TokenRefused(Exception):
    pass


def changed_since(since: datetime) -> str:
    return f"updated_at:>='{stamp(since)}'"


def reasons(errors: Json) -> str:
    return " ".join(error["message"] for error in errors)


class Api:
    def __init__(self, client: Client, given: Mapping[str, str]) -> None:
        self.client = client
        self._grant = {name: given[name] for name in ("client_id", "client_secret")}
        self._renews = all(self._grant.values())
        self._has_token = bool(given["access_token"])
        if self._has_token:
            client.authorize(TOKEN_HEADER, given["access_token"])

    def send(self, document: str, /, **variables: Json) -> Json:
        """Raises `Unsure` when the answer is lost."""
        body = {"query": document, "variables": variables}
        for last_try in (not self._renews, True):
            if not self._has_token:
                self._renew()
            try:
                return self.client.send("POST", f"admin/api/{VERSION}/graphql.json", self._data, json=body)
            except _TokenRefused:
                self._has_token = not self._renews
            if last_try:
                break
        raise PlatformError("Shopify does not accept the access token. Connect again with the app's credentials.")

    def query(self, document: str, /, **variables: Json) -> Json:
        return self.client.persist(partial(self.send, document, **variables))

    def mutate(self, document: str, /, **variables: Json) -> None:
        (payload,) = self.send(document, **variables).values()
        if payload["userErrors"]:
            raise self.client.refusal(reasons(payload["userErrors"]))

    def pages(self, connection: str, fields: str, search: str | None, within: str | None = None) -> Iterator[Json]:
        """`within` is the field that has the connection, if it is not at the root."""
        selection = f"""{connection}(first: 100, after: $after, query: $search) {{
          nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }}
        }}"""
        if within:
            selection = f"within: {within} {{ {selection} }}"
        after = None
        while True:
            data = self.query(f"query ($after: String, $search: String) {{ {selection} }}", after=after, search=search)
            page = data.get("within", data)[connection]
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def export(self, connection: str, fields: str, search: str | None = None, grouped: bool = False) -> Iterator[Json]:
        """A bulk read. It goes through a file, so that a download cut short can start again unseen."""
        arguments = f"(query: {json.dumps(search)})" if search else ""
        start = partial(
            self._start_export, f"{{ {connection}{arguments} {{ edges {{ node {{ {fields} }} }} }} }}", grouped
        )
        url = self._finished(self.client.persist(start, Throttled))
        if url is None:
            return
        with tempfile.TemporaryFile() as file:
            self.client.download(url, file)
            yield from map(json.loads, file)

    def _start_export(self, query: str, grouped: bool) -> str:
        started = self.query(START_EXPORT, query=query, grouped=grouped)["bulkOperationRunQuery"]
        if any(error["code"] in ("OPERATION_IN_PROGRESS", "LIMIT_REACHED") for error in started["userErrors"]):
            raise Throttled("was busy with other exports")
        if started["userErrors"]:
            raise self.client.refusal(reasons(started["userErrors"]))
        return str(started["bulkOperation"]["id"])

    def _finished(self, id: str) -> str | None:
        """The export's address, or `None` if it is empty."""
        waited = 0.0
        while waited < EXPORT_PATIENCE:
            seconds = min(1 + waited / 4, 30)
            pause(seconds)
            waited += seconds
            export = self.query(EXPORT_STATUS, id=id)["bulkOperation"]
            if export["status"] == "COMPLETED":
                return str(export["url"]) if export["url"] else None
            if export["status"] not in ("CREATED", "RUNNING"):
                raise self.client.refusal(f"the export ended as {export['errorCode'] or export['status']}.")
        raise PlatformError("Shopify has not finished its export after four hours. Try again later.")

    def _renew(self) -> None:
        def token(response: httpx.Response) -> str:
            if not response.is_success:
                raise PlatformError(
                    "Shopify does not accept the client ID and secret. Check them, and that the app is installed."
                )
            return str(self.client.json(response)["access_token"])

        form = self._grant | {"grant_type": "client_credentials"}
        self.client.authorize(TOKEN_HEADER, self.client.send("POST", "admin/oauth/access_token", token, data=form))
        self._has_token = True

    def _data(self, response: httpx.Response) -> Json:
        if response.status_code == 401:
            raise _TokenRefused
        body = self.client.json(response)
        if not response.is_success:
            raise self.client.refusal(f"{body.get('errors', 'no reason')} (HTTP {response.status_code})")
        codes = {error.get("extensions", {}).get("code") for error in body.get("errors", [])}
        if "THROTTLED" in codes:
            raise Throttled("asked us to slow down", _refill_time(body.get("extensions", {}).get("cost")))
        if "INTERNAL_SERVER_ERROR" in codes:
            raise Unsure("reported an internal error")
        if codes:
            raise self.client.refusal(reasons(body["errors"]))
        return body["data"]


def _refill_time(cost: Json) -> float | None:
    if not cost:
        return None
    bucket = cost["throttleStatus"]
    return max(float((cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / bucket["restoreRate"]), 1)
