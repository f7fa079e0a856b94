"""Interleaved rounds and their medians, since a machine's speed drifts."""

import multiprocessing
import os
import re
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
SIZES = [int(each) for each in os.environ.get("BENCH_SIZES", "1 10").split()]
"""As multiples of the usual."""


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float
    """Of this process alone, without Postgres."""


def peak_mb(pid: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def side_by_side(
    contenders: Mapping[str, Callable[[], object]], reset: Callable[[], object] = lambda: None, per: int = 1
) -> dict[str, Took]:
    """Prints and returns each contender's median, divided by `per`.

    Its memory is how far the process grew in its first round. Later ones reuse what that left behind.
    """
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    grew: dict[str, float] = {}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            reset()
            forget_peak()
            memory, wall, cpu = peak_mb(), time.perf_counter(), time.process_time()
            contender()
            rounds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
            grew.setdefault(name, peak_mb() - memory)
    took = {
        name: Took(*(statistics.median(each) / per for each in zip(*times, strict=True)))
        for name, times in rounds.items()
    }
    for name, each in took.items():
        figures = f"{each.seconds * 1000:>10.2f} ms, {each.cpu * 1000:>10.2f} ms CPU, {grew[name]:>+6.0f} MB"
        print(f"{name:<44} {figures}", flush=True)
    return took


def verdict(what: str, figure: float, met: bool, target: str) -> None:
    print(f"{what}: {figure:.2f} (target: {target}): {'met' if met else 'MISSED'}", flush=True)


def apart(work: Callable[..., T], *arguments: object) -> T:
    """In a process of its own, which leaves no memory or cache behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def at_each_size(measure: Callable[[int], Mapping[str, float]], most: float = 12) -> None:
    """`measure` returns times by name. At ten times the size, each may grow `most` times."""
    times = {}
    for size in SIZES:
        print(f"At {size} times the usual size, with a load of {os.getloadavg()[0]:.1f}:", flush=True)
        times[size] = apart(measure, size)
    for name in times[1] if {1, 10} <= times.keys() else ():
        growth = times[10][name] / times[1][name]
        verdict(f"{name}, growth at ten times the size", growth, growth <= most, f"{most} at most")
