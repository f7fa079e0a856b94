"""Object storage for artifacts: a folder, or any S3-compatible store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from tminus.domain.refusal import NotFound, Refusal
from tminus.domain.words import one_line


class Storage:
    def __init__(self, place: Path | str) -> None:
        self.place = place
        self._store: LocalStore | S3Store | None = None

    @contextmanager
    def _open(self) -> Iterator[LocalStore | S3Store]:
        try:
            self._store = self._store or self._connect()
            yield self._store
        except FileNotFoundError:
            raise NotFound(f"The file, or its bucket, is missing from {self.place}.") from None
        except BaseError as error:
            raise Refusal(f"{self.place} failed: {one_line(str(error).partition('Debug source')[0])[:300]}") from None

    def _connect(self) -> LocalStore | S3Store:
        if isinstance(self.place, Path):
            return LocalStore(self.place, mkdir=True, automatic_cleanup=True)
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        return S3Store.from_url(
            self.place,
            client_options={"allow_http": endpoint.startswith("http://")},
            # The scheduler tries again, with its own back-off.
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=30)},
        )

    def put(self, key: str, content: bytes) -> None:
        with self._open() as store:
            obstore.put(store, key, content)

    def get(self, key: str) -> bytes:
        with self._open() as store:
            return bytes(obstore.get(store, key).bytes())

    def delete_all(self, prefix: str) -> None:
        with self._open() as store:
            obstore.delete(store, [each["path"] for each in obstore.list(store, prefix).collect()])
