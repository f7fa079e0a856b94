"""Object storage for artifacts."""

from pathlib import Path

import obstore
from obstore.store import LocalStore


class Storage:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: str, content: bytes) -> None:
        obstore.put(LocalStore(self._folder, mkdir=True), key, content)

    def get(self, key: str) -> bytes:
        return bytes(obstore.get(LocalStore(self._folder, mkdir=True), key).bytes())
