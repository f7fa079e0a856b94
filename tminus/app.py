"""The one place where things are wired."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tminus.config import Config
from tminus.connectors import trace_services
from tminus.connectors.storage import Storage
from tminus.db.database import Database
from tminus.db.embedded import EmbeddedServer
from tminus.domain.refusal import Refusal


@dataclass(frozen=True)
class App:
    config: Config
    db: Database
    storage: Storage
    has_worker: bool = False
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the process is asked to end, so that long work stops at a clean point."""


def _wall_clock() -> datetime:
    return datetime.now(UTC)


@contextmanager
def open_app(config: Config, clock: Callable[[], datetime] = _wall_clock) -> Iterator[App]:
    # With the default of 700, a fifth of a large shop's step goes on searching its rows for cycles.
    gc.set_threshold(50_000)
    trace_services.take_over()
    try:
        config.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"TMINUS_HOME ({config.folder}) cannot be used as a folder: {error.strerror}.") from None
    with ExitStack() as stack:
        if config.database_url is not None:
            address = config.database_url.get_secret_value
        else:
            address = stack.enter_context(EmbeddedServer(config.folder)).address
        db = stack.enter_context(Database(address, config, clock))
        yield App(
            config, db, Storage(str(config.artifacts_url) if config.artifacts_url else config.folder / "artifacts")
        )
