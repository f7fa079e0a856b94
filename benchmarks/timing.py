"""Interleaved rounds and their medians, since a machine's speed drifts."""

import json
import multiprocessing
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
SIZES = [json.loads(each) for each in os.environ.get("BENCH_SIZES", "1 10").split()]
"""As multiples of the usual. Only `scale` takes a part of it, such as 0.1."""
SECONDS = float(os.environ.get("BENCH_SECONDS", "inf"))


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float
    """Of this process alone, without Postgres."""


def peak_mb(pid: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def rounds_in_time() -> Iterator[int]:
    """The first, and those of the others that should end within BENCH_SECONDS."""
    began = time.monotonic()
    for number in range(ROUNDS):
        if number and (time.monotonic() - began) * (number + 1) / number > SECONDS:
            return
        yield number


def side_by_side(
    contenders: Mapping[str, Callable[[], object]], reset: Callable[[], object] = lambda: None, per: int = 1
) -> dict[str, Took]:
    """Prints and returns each contender's median, divided by `per`.

    Its memory is the process's peak in its first round, and how far it grew. Later ones reuse what that left.
    """
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    peaks: dict[str, str] = {}
    for _ in rounds_in_time():
        for name, contender in contenders.items():
            reset()
            forget_peak()
            before, wall, cpu = peak_mb(), time.perf_counter(), time.process_time()
            contender()
            rounds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
            peaks.setdefault(name, f"peak {peak_mb():>5.0f} MB ({peak_mb() - before:+.0f})")
    took = {
        name: Took(*(statistics.median(each) / per for each in zip(*times, strict=True)))
        for name, times in rounds.items()
    }
    for name, each in took.items():
        figures = f"{each.seconds * 1000:>10.2f} ms, {each.cpu * 1000:>10.2f} ms CPU, {peaks[name]}"
        print(f"{name:<44} {figures}, median of {len(rounds[name])}", flush=True)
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
        for name, before in times.get(size / 10, {}).items():
            growth = times[size][name] / before
            verdict(f"{name}, growth at ten times the size", growth, growth <= most, f"{most} at most")
