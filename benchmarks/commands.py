"""Whole commands, each starting and stopping the embedded server, and their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.gift_shop import FILES
from benchmarks.timing import side_by_side, verdict

TMINUS = [sys.executable, "-m", "tminus"]


def peak_mb(*command: object, stop_after: float = 0) -> float:
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if stop_after:
        time.sleep(stop_after)
        process.terminate()
    _, status, usage = os.wait4(process.pid, 0)
    assert stop_after or status == 0, command
    return usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as home:
    os.environ["TMINUS_HOME"] = str(Path(home))
    os.environ.pop("TMINUS_DATABASE_URL", None)
    peak_mb(
        *TMINUS,
        "init",
        "Gift shop",
        "--currency",
        "GBP",
        "--timezone",
        "Europe/London",
        "--rehearsal",
        "2011-11-11T09:00",
    )
    imported = peak_mb(*TMINUS, "import", *FILES)
    planned = peak_mb(*TMINUS, "event", "add", "Black Friday", "--start", "2011-11-25", "--end", "2011-11-28")
    idle = peak_mb(*TMINUS, "serve", "--port", 0, stop_after=10)
    for what, megabytes, most in (("import", imported, 1000), ("plan", planned, 1000), ("serve, idle", idle, 300)):
        verdict(f"Peak MB to {what}", megabytes, megabytes <= most, f"{most} at most")
    helped, listed, floor = side_by_side(
        {
            "tminus --help": lambda: peak_mb(*TMINUS, "--help"),
            "tminus inbox": lambda: peak_mb(*TMINUS, "inbox"),
            "import langgraph.graph": lambda: peak_mb(sys.executable, "-c", "import langgraph.graph"),
        }
    ).values()
    verdict(
        "--help, as a share of the import",
        helped.seconds / floor.seconds,
        2 * helped.seconds <= floor.seconds,
        "0.5 at most",
    )
    verdict(
        "inbox, as a share of the import", listed.seconds / floor.seconds, listed.seconds <= floor.seconds, "1 at most"
    )
