"""Whether T-Minus itself is keeping up, in the merchant's words."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from tminus.db import due, health, services
from tminus.db.database import Tx
from tminus.domain import words
from tminus.tools.read import read_tool

_LATE_AFTER = timedelta(minutes=10)
_SYNC_BEHIND_AFTER = timedelta(hours=1)
_TIMED: dict[due.Work, str] = {
    "sales": "A sale's start or end",
    "campaigns": "A campaign",
    "runs": "A step",
    "proposals": "A reminder",
}
"""Mail and a platform's reading are left out: they stay due for as long as they take."""


@dataclass(frozen=True)
class Finding:
    part: Literal["worker", "timing", "sync"]
    ok: bool
    text: str


@read_tool
def get_health(tx: Tx) -> list[Finding]:
    if tx.store.rehearsal:
        return [Finding("worker", True, "A rehearsal needs no worker: its steps run as you move the clock.")]
    platform = services.find(tx, "platform")
    return [_worker(tx), _timing(tx), *([_sync(tx, platform)] if platform else [])]


def _worker(tx: Tx) -> Finding:
    silence = health.worker_silence(tx.conn)
    if silence is not None and silence < health.WORKER_GONE_AFTER:
        return Finding("worker", True, "A worker is running.")
    since = f" for {words.span(silence)}" if silence else ""
    return Finding(
        "worker",
        False,
        f"No worker {'has been' if since else 'is'} running{since}, so sales do not start or end, and no mail goes "
        "out. Start `tminus serve` or `tminus worker`.",
    )


def _timing(tx: Tx) -> Finding:
    late = [(at, _TIMED[table]) for table, at in due.times(tx).items() if table in _TIMED and at < tx.now - _LATE_AFTER]
    if not late:
        return Finding("timing", True, "Nothing is overdue.")
    at, what = min(late)
    return Finding("timing", False, f"{what} is {words.span(tx.now - at)} overdue.")


def _sync(tx: Tx, platform: services.Service) -> Finding:
    if "pulled_at" not in platform.state:
        return Finding("sync", True, f"{platform.name} is being read for the first time.")
    age = tx.now - datetime.fromisoformat(platform.state["pulled_at"])
    text = f"{platform.name} was last read {words.span(age)} ago"
    if age < _SYNC_BEHIND_AFTER:
        return Finding("sync", True, f"{text}.")
    return Finding("sync", False, f"{text}, so stock, sales and opt-outs here are behind.")
