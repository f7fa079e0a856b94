"""Web and worker processes on one embedded Postgres and one clock, and the ways in which they die."""

import gc
import multiprocessing
import os
import pkgutil
import signal
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import psycopg
from processes import Home

import tminus
from tminus.web.server import listen

_FORKS = multiprocessing.get_context("forkserver")
# A new process would otherwise spend seconds on imports, and there are hundreds of them.
_OURS = [each.name for each in pkgutil.walk_packages(tminus.__path__, "tminus.") if "__main__" not in each.name]
_FORKS.set_forkserver_preload(["langchain_openai", "openai.resources.chat", "uvicorn.protocols.http.auto", *_OURS])


class SharedClock:
    def __init__(self, now):
        self._seconds = _FORKS.RawValue("d", now.timestamp())

    def __call__(self):
        return datetime.fromtimestamp(self._seconds.value, UTC)

    def move_to(self, moment):
        self._seconds.value = max(self._seconds.value, moment.timestamp())


def _live(program, environment, log, clock, listening):
    gc.freeze()
    os.environ.update(environment, PGAPPNAME=str(os.getpid()))
    with log.open("a") as out:
        os.dup2(out.fileno(), 1)
        os.dup2(out.fileno(), 2)
    program(clock, listening)


class Cluster:
    """`program(clock, socket)` is a web process, or a worker if the socket is `None`."""

    def __init__(self, program, app, environment, webs, workers):
        self._sockets = [*(listen("127.0.0.1", 0) for _ in range(webs)), *[None] * workers]
        self.urls = [f"http://127.0.0.1:{each.getsockname()[1]}" for each in self._sockets if each]
        self.log = app.config.folder / "processes.log"
        self._app, self._home = app, Home(app.config.folder)
        self._given = (program, environment, self.log, app.db.clock)
        self._processes, self._closed = [], threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)

    def __enter__(self):
        self._processes = [self._start(each) for each in self._sockets]
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._supervisor.join()
        for process, listening in zip(self._processes, self._sockets, strict=True):
            process.kill()
            process.join()
            if listening:
                listening.close()

    def _start(self, listening):
        process = _FORKS.Process(target=_live, args=[*self._given, listening], daemon=True)
        process.start()
        return process

    def _supervise(self):
        while not self._closed.wait(0.1):
            for place, process in enumerate(self._processes):
                if not process.is_alive():
                    self._processes[place] = self._start(self._sockets[place])

    def _sessions(self, condition):
        with suppress(psycopg.OperationalError), self._app.db.connection() as conn:
            sql = f"SELECT application_name, pid FROM pg_stat_activity a WHERE {condition}"
            ours = {str(each.pid) for each in self._processes}
            return [(int(name), backend) for name, backend in conn.execute(sql) if name in ours]
        return []

    def at_work(self):
        """The processes that are in the middle of something: a write that is not committed, or a delivery."""
        busy = """backend_xid IS NOT NULL AND query !~ 'procrastinate'
                  OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"""
        return sorted({pid for pid, _ in self._sessions(busy)})

    def pids(self, web=None):
        both = zip(self._processes, self._sockets, strict=True)
        return [process.pid for process, listening in both if web in (None, listening is not None)]

    def kill(self, pids):
        return _signal(pids, signal.SIGKILL)

    def freeze(self, pids, seconds):
        frozen = _signal(pids, signal.SIGSTOP)
        time.sleep(seconds)
        _signal(pids, signal.SIGCONT)
        return frozen

    def crash_postgres(self):
        """It comes back at another address, started by whichever process misses it first."""
        with suppress(TypeError, IndexError, FileNotFoundError):
            if self._sessions("true"):
                self._home.kill_postgres()
                return True
        return False

    def crash_a_backend(self):
        """Postgres then drops every connection and replays its log, at the same address."""
        return _signal([backend for _, backend in self._sessions("true")][:1], signal.SIGKILL)

    def restart_postgres(self):
        return bool(self._sessions("true")) and _signal([self._home.postgres_pid()], signal.SIGINT)


def _signal(pids, number):
    hit = False
    for pid in filter(None, pids):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
            hit = True
    return hit
