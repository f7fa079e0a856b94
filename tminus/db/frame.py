"""What stands around every page, in one round trip."""

from dataclasses import dataclass

from tminus.db.audit import VERSION
from tminus.db.database import Tx
from tminus.db.proposals import COUNT_OPEN
from tminus.db.stop import STOPPED


@dataclass(frozen=True)
class Frame:
    waiting: int
    stopped: bool
    version: str


def read(tx: Tx) -> Frame:
    return Frame(*tx.rows(f"SELECT ({COUNT_OPEN}), {STOPPED}, {VERSION}")[0])
