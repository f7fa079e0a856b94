"""A store's connection to its platform, for the length of one turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tminus.connectors.network import Network
from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import Platform
from tminus.db import services
from tminus.db.database import Begin, Lock, Tx
from tminus.db.services import Service


def open_platform(tx: Tx, service: Service) -> Platform:
    return PLATFORMS[service.state["platform"]](services.values(tx, service), Network(tx.config.allow_private))


@dataclass(frozen=True)
class Link:
    """A platform and its store. The platform is only ever called between transactions."""

    service: Service
    platform: Platform
    begin: Begin

    @property
    def may_write(self) -> bool:
        return bool(self.service.state.get("may_write"))

    @contextmanager
    def writing(self) -> Iterator[Tx]:
        with self.begin() as tx:
            tx.lock(Lock.WRITES)
            yield tx

    def note(self, tx: Tx, **state: object) -> None:
        """For the rest of this turn, and for the next."""
        services.note(tx, self.service, **state)
        self.service.state.update(state)
