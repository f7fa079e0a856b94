"""HTTP to one platform: it waits, tries again, follows no redirect and keeps secrets out of what it raises."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from time import sleep
from typing import IO, Any, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from tminus.connectors import guarded_http
from tminus.connectors.network import Network
from tminus.connectors.platforms.access import is_loopback, is_private
from tminus.connectors.platforms.platform import Declined, PlatformError

T = TypeVar("T")
Json = Any

LONGEST_WAIT = 60
_BACKOFF = wait_exponential(max=LONGEST_WAIT / 2)


class Setback(Exception):
    """Worth another try, after `seconds` if the platform has said how long."""

    attempts = 6

    def __init__(self, cause: str, seconds: float | None = None) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Throttled(Setback):
    """The request was not carried out, so it can be sent again as it is."""

    attempts = 20


class Unsure(Setback):
    """The request may or may not have been carried out. A write must look before it is sent again."""


def pause(seconds: float) -> None:
    sleep(min(seconds, LONGEST_WAIT))


def _wait(state: RetryCallState) -> float:
    setback = state.outcome.exception() if state.outcome else None
    return setback.seconds if isinstance(setback, Setback) and setback.seconds is not None else _BACKOFF(state)


def _hide_signed_links(record: logging.LogRecord) -> bool:
    """httpx logs each URL, and a download's query string is all that anyone needs to fetch it."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            each.copy_with(query=None) if isinstance(each, httpx.URL) and b"signature=" in each.query.lower() else each
            for each in record.args
        )
    return True


logging.getLogger("httpx").addFilter(_hide_signed_links)


class Client:
    def __init__(
        self, network: Network, title: str, address: httpx.URL, secrets: Iterable[str], headers: Mapping[str, str]
    ) -> None:
        self._title, self._secrets, self._headers = title, set(secrets), dict(headers)
        self._http = guarded_http.client(
            network,
            base_url=address,
            # A slow WordPress host takes a minute or more over a batch of 100.
            timeout=httpx.Timeout(180, connect=10),
            headers={"user-agent": "T-Minus", "cache-control": "no-cache"},
            trust_env=not is_loopback(address.host),
        )

    def close(self) -> None:
        self._http.close()

    def authorize(self, header: str, token: str) -> None:
        self._secrets.add(token)
        self._headers[header] = token

    def quote(self, words: str) -> str:
        """The platform's words, fit to show."""
        for secret in filter(None, self._secrets):
            words = words.replace(secret, "[hidden]")
        return words[:300]

    def refusal(self, words: str) -> Declined:
        return Declined(f"{self._title} answered: {self.quote(words)}")

    def persist(self, step: Callable[[], T], through: type[Setback] = Unsure) -> T:
        """Runs the whole step again after each such setback, so a step that writes begins by looking."""
        retrying = Retrying(
            sleep=pause,
            wait=_wait,
            stop=stop_after_attempt(through.attempts),
            retry=retry_if_exception_type(through),
            reraise=True,
        )
        try:
            return retrying(step)
        except through as setback:
            cause = self.quote(str(setback))
        raise PlatformError(f"{self._title} {cause}, {through.attempts} times running. Try again later.")

    def send(self, method: str, path: str, take: Callable[[httpx.Response], T], **content: Any) -> T:
        """Waits out throttling, which `take` may also find in the answer. Raises `Unsure`."""

        def step() -> T:
            with self._connection():
                response = self._http.request(method, path, headers=self._headers, **content)
            return take(self._answered(response))

        return self.persist(step, Throttled)

    def json(self, response: httpx.Response) -> Json:
        try:
            return json.loads(response.content, parse_float=Decimal)
        except ValueError:
            raise PlatformError(
                f"The answer (HTTP {response.status_code}) is not from {self._title}'s API. "
                "Check the address, and that no firewall or maintenance page is in the way."
            ) from None

    def download(self, url: str, into: IO[bytes]) -> None:
        """Sends no credentials: the file is on somebody else's host."""
        if not is_private(httpx.URL(url)):
            raise PlatformError(f"{self._title} offered its export over an unencrypted link, which was not followed.")

        def step() -> None:
            into.seek(0)
            into.truncate()
            with self._connection(), self._http.stream("GET", url) as response:
                if not self._answered(response).is_success:
                    raise self.refusal(f"HTTP {response.status_code} for its export.")
                into.writelines(response.iter_bytes())

        self.persist(lambda: self.persist(step, Throttled))
        into.seek(0)

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise PlatformError(f"{self._title}'s certificate is not valid for this address.") from None
            raise Unsure(f"could not be reached or did not answer ({type(error).__name__})") from None

    def _answered(self, response: httpx.Response) -> httpx.Response:
        status, after = response.status_code, response.headers.get("retry-after", "")
        seconds = float(after) if after.replace(".", "", 1).isdecimal() else None
        if status == 429:
            raise Throttled("asked us to slow down", seconds)
        if status >= 500 or status == 408:
            raise Unsure(f"failed with HTTP {status}", seconds)
        if 300 <= status < 400:
            target = self.quote(response.headers.get("location", "").partition("?")[0])
            raise PlatformError(f"The address redirects to {target}. If that is your shop, connect with its address.")
        return response
