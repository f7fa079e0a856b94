"""Whole commands, each starting and stopping the embedded server, and their peak memory."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.gift_shop import gift_files
from benchmarks.timing import at_each_size, side_by_side, verdict

TMINUS = [sys.executable, "-m", "tminus"]


def peak_mb(*command: object, stop_after: float = 0) -> float:
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if stop_after:
        time.sleep(stop_after)
        process.terminate()
    _, status, usage = os.wait4(process.pid, 0)
    assert stop_after or status == 0, command
    return usage.ru_maxrss / 1024


def measure(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["TMINUS_HOME"] = home
        os.environ.pop("TMINUS_DATABASE_URL", None)
        place = ("--currency", "GBP", "--timezone", "Europe/London")
        peak_mb(*TMINUS, "init", "Gift shop", *place, "--rehearsal", "2011-11-11T09:00")
        files, began = gift_files(size), time.perf_counter()
        imported, seconds = peak_mb(*TMINUS, "import", *files), time.perf_counter() - began
        print(f"tminus import, of all four files, once: {seconds:.1f} s")
        planned = peak_mb(*TMINUS, "event", "add", "Black Friday", "--start", "2011-11-25", "--end", "2011-11-28")
        idle, most = peak_mb(*TMINUS, "serve", "--port", 0, stop_after=10), 1000 if size == 1 else 4000
        for what, megabytes, limit in (("import", imported, most), ("plan", planned, most), ("serve, idle", idle, 300)):
            verdict(f"Peak MB to {what}", megabytes, megabytes <= limit, f"{limit} at most")
        contenders = {
            "tminus --help": lambda: peak_mb(*TMINUS, "--help"),
            "tminus inbox": lambda: peak_mb(*TMINUS, "inbox"),
            "import langgraph.graph": lambda: peak_mb(sys.executable, "-c", "import langgraph.graph"),
        }
        helped, listed, floor = (each.seconds for each in side_by_side(contenders).values())
    verdict("--help, as a share of the import", helped / floor, 2 * helped <= floor, "0.5 at most")
    verdict("inbox, as a share of the import", listed / floor, listed <= floor, "1 at most")
    return {"tminus import": seconds, "tminus inbox": listed}


if __name__ == "__main__":
    at_each_size(measure)
