from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from tminus.connectors.network import Network
from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import Platform
from tminus.db import services
from tminus.db.database import Lock, Tx
from tminus.db.services import Service

T = TypeVar("T")


def open_platform(tx: Tx, service: Service) -> Platform:
    return PLATFORMS[service.state["platform"]](services.values(tx, service), Network(tx.config.allow_private))


@dataclass(frozen=True)
class Link:
    """A platform and its store. The platform is only ever called between transactions."""

    service: Service
    platform: Platform
    begin: Callable[[], AbstractContextManager[Tx]]

    @property
    def may_write(self) -> bool:
        return bool(self.service.state.get("may_write"))

    @contextmanager
    def writing(self) -> Iterator[Tx]:
        with self.begin() as tx:
            tx.lock(Lock.WRITES)
            yield tx


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
