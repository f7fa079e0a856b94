"""Real servers from conda-forge, run on loopback for the length of a test."""

import subprocess
from contextlib import contextmanager, suppress

import httpx
from platformdirs import user_cache_path
from processes import eventually

from tminus.db.binaries import install


@contextmanager
def running(package, program, *arguments, ready, **options):
    path = install(package, user_cache_path("tminus") / package) / program
    process = subprocess.Popen([path, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)

    def answers():
        assert process.poll() is None, f"{program} has exited"
        with suppress(httpx.TransportError):
            return httpx.get(ready, trust_env=False).status_code < 500

    try:
        eventually(answers)
        yield
    finally:
        process.kill()
        process.wait()
