"""A private Postgres that runs for as long as any command uses it."""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from psycopg import pq
from psycopg.conninfo import make_conninfo

from tminus.db import binaries
from tminus.domain.refusal import Refusal

START_SECONDS = 20
RECOVERY_SECONDS = 600
_OPTIONS = "-c listen_addresses= -c shared_buffers=128MB -c work_mem=16MB -c max_wal_size=2GB -c jit=off"


class EmbeddedServer:
    """Every command holds a shared lock while it lives, and the last one out stops the server."""

    def __init__(self, home: Path, places: Callable[[], Iterable[Path]] = binaries.installed) -> None:
        self._home, self._places = home, places
        self._folder = home / "postgres"
        self._pid_file = self._folder / "data" / "postmaster.pid"

    def __enter__(self) -> Self:
        with self._alone():
            self._in_use = (self._home / "in-use.lock").open("w")
            fcntl.flock(self._in_use, fcntl.LOCK_SH)
        return self

    def __exit__(self, *_: object) -> None:
        with self._alone(), self._in_use, suppress(BlockingIOError):
            fcntl.flock(self._in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._stop()

    def address(self) -> str:
        """Where to connect. It starts the server if it must, so each new connection heals a crash."""
        if self._ping() != pq.Ping.OK:
            with self._alone():
                self._start()
        return self._conninfo()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with (self._home / "start.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _pid_line(self, number: int) -> str:
        try:
            return self._pid_file.read_text().splitlines()[number]
        except (FileNotFoundError, IndexError):
            return ""

    def _conninfo(self) -> str:
        return make_conninfo(host=self._pid_line(4), port=5432, user="tminus", dbname="postgres")

    def _ping(self) -> int:
        # A copy of a running server's folder has its pid file too, and must not be led to the original.
        socket = self._pid_line(4)
        if not socket or not socket.startswith(self._socket_prefix()):
            return pq.Ping.NO_RESPONSE
        return pq.PGconn.ping(self._conninfo().encode())

    def _socket_prefix(self) -> str:
        # Under /tmp, because a socket's path may have 107 bytes at most.
        return f"/tmp/tminus-{self._folder.stat().st_ino}-"

    def _start(self) -> None:
        began = time.monotonic()
        while (state := self._ping()) != pq.Ping.OK:
            recovering = state == pq.Ping.REJECT
            if time.monotonic() - began > (RECOVERY_SECONDS if recovering else START_SECONDS):
                log = self._folder / "server.log"
                last = log.read_text(errors="replace").strip().splitlines()[-3:]
                raise Refusal(f"The embedded Postgres did not start. The end of {log}:\n" + "\n".join(last))
            # After a crash this fails until the old processes are gone. Their pid file is never ours to delete.
            if recovering or not self._launch():
                time.sleep(0.2)

    def _launch(self) -> bool:
        user = self._prepare_folder()
        version = self._folder / "data" / "PG_VERSION"
        programs = binaries.find(self._places(), int(version.read_text()) if version.exists() else None, user)
        if not version.exists():
            self._create(programs, user)
        old_socket, socket = self._pid_line(4), tempfile.mkdtemp(prefix=self._socket_prefix())
        if user is not None:
            os.chown(socket, user, -1)
        options = f"{_OPTIONS} -p 5432 -k {socket}"
        started = self._run(user, programs / "pg_ctl", "start", "-D{}/data", "-l{}/server.log", "-o", options)
        unused = old_socket if self._pid_line(4) == socket else socket
        if unused.startswith(self._socket_prefix()):
            shutil.rmtree(unused, ignore_errors=True)
        return started.returncode == 0

    def _prepare_folder(self) -> int | None:
        """Postgres refuses to run as root. Returns the user that it runs as instead."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        if os.geteuid() != 0:
            return None
        if self._folder.stat().st_uid == 0:
            accounts = {account.pw_name: account.pw_uid for account in pwd.getpwall()}
            user = accounts.get("postgres", accounts.get("nobody", 65534))
            for path in (*self._folder.rglob("*"), self._folder):
                os.chown(path, user, -1, follow_symlinks=False)
        return self._folder.stat().st_uid

    def _create(self, programs: Path, user: int | None) -> None:
        shutil.rmtree(self._folder / "new", ignore_errors=True)
        made = self._run(user, programs / "initdb", "-D{}/new", "-Utminus", "-Atrust", "-EUTF8", "--locale=C")
        if made.returncode:
            raise Refusal(f"The embedded Postgres could not be set up in {self._folder}: {made.stderr.strip()}")
        (self._folder / "new").rename(self._folder / "data")

    def _run(self, user: int | None, program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        """`{}` in an argument is the server's folder.

        Another user cannot walk through root's home to it, so it is handed over as an open descriptor,
        and no permission on the way has to be loosened.
        """
        descriptor = os.open(self._folder, os.O_RDONLY)
        folder = str(self._folder) if user is None else f"/proc/self/fd/{descriptor}"
        try:
            return subprocess.run(
                [program, *(argument.replace("{}", folder) for argument in arguments)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=[descriptor],
                start_new_session=True,
                user=user,
                group=None if user is None else pwd.getpwuid(user).pw_gid,
                extra_groups=None if user is None else [],
            )
        finally:
            os.close(descriptor)

    def _stop(self) -> None:
        if self._ping() == pq.Ping.NO_RESPONSE:
            return
        socket = self._pid_line(4)
        os.kill(int(self._pid_line(0)), signal.SIGINT)
        began = time.monotonic()
        while self._pid_file.exists() and time.monotonic() - began < 60:
            time.sleep(0.005)
        shutil.rmtree(socket, ignore_errors=True)
