"""Running a folder of cases: on a Postgres of its own, in processes that are told of no real service."""

import logging
import multiprocessing
import os
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tminus.db.embedded import EmbeddedServer
from tminus.domain.refusal import Refusal
from tminus.evals.results import Result, Results

_REAL = ("TMINUS_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LANGFUSE_", "OTEL_", "AWS_", "PG")
_CASES_A_PROCESS = 20
"""Fewer than this do not repay its start."""
_MOST_PROCESSES = 8
_MOST_REASONS = 12

Replayer = Callable[[str, Path], Result]


def run_cases(
    files: Mapping[str, Path],
    name: str,
    live: bool = False,
    record: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Results:
    model = os.environ.get("TMINUS_MODEL") if live else None
    if live and not model:
        raise Refusal("A live run needs a model: set TMINUS_MODEL, OPENAI_BASE_URL and OPENAI_API_KEY.")
    began, results = time.monotonic(), []
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, 1 + len(files) // _CASES_A_PROCESS)
    with scratch_server() as (address, folder):
        pool = ProcessPoolExecutor(
            processes, multiprocessing.get_context("spawn"), _begin, (address, folder, live, record)
        )
        try:
            for result in pool.map(_replay, files, files.values()):
                results.append(result)
                progress(f"Replayed {len(results)} of {len(files)}")
        finally:
            pool.shutdown(cancel_futures=True)
    count = Counter(result.status for result in results)
    return Results(
        name=name,
        cases=len(results),
        passed=count["passed"],
        failed=len(results) - count["passed"],
        stale=count["stale"],
        damaged=count["damaged"],
        model=model,
        seconds=round(time.monotonic() - began, 1),
        results=results,
    )


@contextmanager
def scratch_server() -> Iterator[tuple[str, Path]]:
    with tempfile.TemporaryDirectory(prefix="tminus-evals-") as folder, EmbeddedServer(Path(folder)) as server:
        yield server.address(), Path(folder)


def shut_out_real_services(model_url: str | None) -> None:
    """Without a `model_url`, the real model stays."""
    kept = () if model_url else ("TMINUS_MODEL", "OPENAI_")
    for name in [name for name in os.environ if name.startswith(_REAL) and not name.startswith(kept)]:
        del os.environ[name]
    os.environ["HF_HUB_OFFLINE"] = "1"
    if model_url:
        os.environ.update(OPENAI_BASE_URL=model_url, NO_PROXY="*", no_proxy="*")


@contextmanager
def replayer(address: str, folder: Path, live: bool = False, record: bool = False) -> Iterator[Replayer]:
    """With `record`, a case that passes gets the answers that the model gave this time."""
    from tminus.evals import cases, recordings
    from tminus.evals.replay import replay
    from tminus.evals.scratch import Scratch

    def replay_file(name: str, path: Path) -> Result:
        try:
            case, shop = cases.read_case(path)
            replayed = replay(scratch, None if live else recorded, case, shop)
        except cases.Damaged as damage:
            return Result(case=name, status="damaged", why=[f"{path}: {damage}"])
        except Exception as error:
            # Whatever one file holds, the others still run.
            return Result(case=name, status="damaged", why=[f"{path}: It cannot be replayed: {error!r}"[:500]])
        if record and replayed.status == "passed" and any(step.model for step in case.steps):
            for step, spans in zip(case.steps, replayed.turns, strict=False):
                step.model = recordings.replies_in(spans)
            case.origin.model = os.environ["TMINUS_MODEL"]
            cases.write(case, path)
        why = [each[:500] for each in replayed.why[:_MOST_REASONS]]
        why += [f"and {more:,} more"] if (more := len(replayed.why) - len(why)) else []
        return Result(case=name, status=replayed.status, why=why, ms=round(replayed.ms, 1), spend=replayed.spend)

    with recordings.RecordedModel() as recorded:
        shut_out_real_services(None if live else recorded.url)
        with Scratch(address, folder).opened() as scratch:
            yield replay_file


_OF_THIS_PROCESS = ExitStack()
_replayers: list[Replayer] = []


def _begin(address: str, folder: Path, live: bool, record: bool) -> None:
    # Ctrl+C is the parent's to deal with, and a case's failures are in its result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    _replayers.append(_OF_THIS_PROCESS.enter_context(replayer(address, folder, live, record)))
    # Loaded now, so that no case is timed for it.
    import langchain_openai  # noqa: F401


def _replay(name: str, path: Path) -> Result:
    return _replayers[0](name, path)
