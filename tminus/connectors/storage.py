"""Object storage for artifacts."""

from pathlib import Path

import obstore
from obstore.store import LocalStore


class Storage:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: str, content: bytes) -> None:
        obstore.put(LocalStore(self._folder, mkdir=True), key, content)

    def delete_all(self, prefix: str) -> None:
        store = LocalStore(self._folder, mkdir=True, automatic_cleanup=True)
        obstore.delete(store, [each["path"] for each in obstore.list(store, prefix).collect()])

    def get(self, key: str) -> bytes:
        return bytes(obstore.get(LocalStore(self._folder, mkdir=True), key).bytes())
