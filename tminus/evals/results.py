"""The results of a run of cases, and what changed between two of them."""

import json
import re
import statistics
from math import comb
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tminus.domain import words
from tminus.domain.refusal import NotFound, Refusal
from tminus.domain.traces import Spend

Status = Literal["passed", "failed", "stale", "damaged"]
SIGNIFICANT = 0.05
_NAME = re.compile(r"\w[\w.-]{0,79}")


class Result(BaseModel):
    case: str
    status: Status
    why: list[str] = []
    ms: float = 0
    spend: Spend = Spend()


class Results(BaseModel):
    name: str
    cases: int
    passed: int
    failed: int
    """All that did not pass, so the stale and the damaged too."""
    stale: int
    damaged: int
    model: str | None
    """The one that was asked. `None` if recordings answered."""
    seconds: float
    results: list[Result]

    @property
    def summary(self) -> str:
        among = ", ".join(
            f"{count} {what}" for count, what in ((self.stale, "stale"), (self.damaged, "damaged")) if count
        )
        return f"{words.count(self.cases, 'case')}: {self.passed} passed, {self.failed} failed" + (
            f" ({among})." if among else "."
        )


class Side(BaseModel):
    """Over the cases that both have."""

    name: str
    model: str | None
    passed: int
    spend: Spend
    median_ms: float
    slowest_ms: float


class Comparison(BaseModel):
    before: Side
    after: Side
    cases: int
    broke: list[Result]
    fixed: list[Result]
    still_failing: list[Result]
    added: list[str]
    removed: list[str]
    regression: bool
    """Whether a case that passed has broken, or is gone."""
    p_value: float
    """The chance of so lopsided a count of broken and fixed cases, if each were as likely as the other."""
    more_than_noise: bool
    verdict: str
    latency: str


def sign_test(one_way: int, other_way: int) -> float:
    """Two-sided and exact. On the cases that changed, this is McNemar's test."""
    changed = one_way + other_way
    return float(min(1, 2 * sum(comb(changed, count) for count in range(min(one_way, other_way) + 1)) / 2**changed))


def compare(before: Results, after: Results) -> Comparison:
    then, now = ({each.case: each for each in side.results} for side in (before, after))
    pairs = [(then[name], now[name]) for name in now if name in then]
    if not pairs:
        raise Refusal(f"{before.name} and {after.name} have no case in common.")

    def went(was: bool, is_now: bool) -> list[Result]:
        return [new for old, new in pairs if (old.status == "passed", new.status == "passed") == (was, is_now)]

    broke, fixed = went(True, False), went(False, True)
    chance, by_code = sign_test(len(broke), len(fixed)), not (before.model or after.model)
    is_real = bool(broke or fixed) and (by_code or chance < SIGNIFICANT)
    if not (broke or fixed):
        verdict = "No case changed."
    elif by_code:
        verdict = "Both replayed recordings, which give the same each time, so this is not noise."
    else:
        verdict = f"That is {'more than' if is_real else 'within'} a live model's noise (p = {chance:.3f})."
    sides = [_side(results, [pair[index] for pair in pairs]) for index, results in enumerate((before, after))]
    return Comparison(
        before=sides[0],
        after=sides[1],
        cases=len(pairs),
        broke=broke,
        fixed=fixed,
        still_failing=went(False, False),
        added=[name for name in now if name not in then],
        removed=[name for name in then if name not in now],
        regression=bool(broke) or any(old.status == "passed" for name, old in then.items() if name not in now),
        p_value=chance,
        more_than_noise=is_real,
        verdict=verdict,
        latency=_latency([new.ms / old.ms for old, new in pairs if old.ms and new.ms and old.status == new.status]),
    )


def _side(results: Results, shared: list[Result]) -> Side:
    times = [each.ms for each in shared]
    return Side(
        name=results.name,
        model=results.model,
        passed=sum(each.status == "passed" for each in shared),
        spend=sum((each.spend for each in shared), Spend()),
        median_ms=statistics.median(times),
        slowest_ms=max(times),
    )


def _latency(ratios: list[float]) -> str:
    """A busy machine slows every case alike, so a small shift counts as noise however many cases share it."""
    if not ratios:
        return "No case ran alike in both, so the times say nothing."
    ratio = statistics.median(ratios)
    chance = sign_test(sum(each > 1 for each in ratios), sum(each < 1 for each in ratios))
    noise = "more than" if chance < SIGNIFICANT and not 0.8 <= ratio <= 1.25 else "within"
    return f"The typical case takes {ratio:.2f} times as long, which is {noise} noise."


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Refusal("A name for results has up to 80 letters, digits, dots and dashes.")
    return name


def next_name(home: Path) -> str:
    numbers = (int(name[4:]) for name in saved(home) if re.fullmatch(r"run-[0-9]+", name))
    return f"run-{max(numbers, default=0) + 1}"


def save(home: Path, results: Results) -> None:
    path = home / "evals" / f"{results.name}.json"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        path.write_text(results.model_dump_json(), encoding="utf-8")
    except OSError as error:
        raise Refusal(f"The results cannot be kept in {path.parent}: {error.strerror}.") from None


def saved(home: Path) -> dict[str, Path]:
    """The newest first."""
    return {path.stem: path for path in sorted(home.glob("evals/*.json"), key=lambda path: -path.stat().st_mtime)}


def read(content: bytes, name: str) -> Results:
    try:
        return Results.model_validate_json(content.decode(json.detect_encoding(content)))
    except (ValidationError, UnicodeError):
        raise Refusal(f"{name} is not what `tminus eval run --json` prints.") from None


def read_saved(home: Path, name: str) -> Results:
    if name not in (known := saved(home)):
        there = f" There is: {words.some(list(known))}." if known else ""
        raise NotFound(f'No results are called "{name}". `tminus eval run --name NAME` keeps some.{there}')
    return read(known[name].read_bytes(), name)
