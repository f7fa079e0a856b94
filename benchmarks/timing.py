"""Interleaved rounds and their medians, since a machine's speed drifts."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

ROUNDS = 5


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float
    """Of this process alone, without Postgres."""


def side_by_side(
    contenders: Mapping[str, Callable[[], object]], reset: Callable[[], object] = lambda: None, per: int = 1
) -> dict[str, Took]:
    """Prints and returns each contender's median, divided by `per`."""
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            reset()
            wall, cpu = time.perf_counter(), time.process_time()
            contender()
            rounds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    took = {
        name: Took(*(statistics.median(each) / per for each in zip(*times, strict=True)))
        for name, times in rounds.items()
    }
    for name, each in took.items():
        print(f"{name:<44} {each.seconds * 1000:>10.1f} ms, {each.cpu * 1000:>10.1f} ms CPU", flush=True)
    return took


def verdict(what: str, figure: float, met: bool, target: str) -> None:
    print(f"{what}: {figure:.2f} (target: {target}): {'met' if met else 'MISSED'}", flush=True)
