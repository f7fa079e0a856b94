"""Running the real `tminus` command, and killing it."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from terminal import Commands

COMMAND = [str(Path(sys.executable).with_name("tminus"))]


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Home(Commands):
    def __init__(self, folder):
        self.folder, self._started = folder, []
        self.env = {**os.environ, "TMINUS_HOME": str(folder)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.terminate()
        for process in self._started:
            process.communicate(timeout=60)
        if self.postgres_pid():
            self.attempt("inbox")

    def attempt(self, *arguments, typed=None):
        line = [*COMMAND, *map(str, arguments)]
        return subprocess.run(line, env=self.env, input=typed, capture_output=True, text=True)

    def start(self, *arguments):
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.env, stdout=subprocess.PIPE, text=True)
        self._started.append(process)
        return process

    def serve(self, *arguments):
        """Returns the process and its sign-in link."""
        process = self.start(*(arguments or ("serve", "--port", 0)))
        return process, re.search(r"http://\S+", process.stdout.readline())[0]

    def postgres_pid(self):
        pid_file = self.folder / "postgres" / "data" / "postmaster.pid"
        return int(pid_file.read_text().split()[0]) if pid_file.exists() else None

    def kill_postgres(self):
        """The postmaster and all its children at once, as a power cut would."""
        pid = self.postgres_pid()
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
        for each in (pid, *map(int, children)):
            try:
                os.kill(each, signal.SIGKILL)
            except ProcessLookupError:
                continue
