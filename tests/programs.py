"""Real servers from conda-forge, run on loopback for the length of a test."""

import os
import subprocess
from contextlib import contextmanager, suppress

import httpx
from platformdirs import user_cache_path
from processes import eventually

from tminus.db.binaries import install

RESEND_VERSION = "2.6.1"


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


def resend_command():
    """Resend's own MCP server."""
    return node_command("resend-mcp", RESEND_VERSION)


def _node():
    return install("nodejs 22.*", user_cache_path("tminus") / "nodejs-22")


def npm_package(package, version):
    folder = user_cache_path("tminus") / f"{package}-{version}"
    if not (folder / ".complete").exists():
        npm = [_node() / "npm", "install", "--ignore-scripts", "--prefix", folder, f"{package}@{version}"]
        subprocess.run(npm, env={**os.environ, "PATH": f"{_node()}:{os.environ['PATH']}"}, check=True)
        (folder / ".complete").touch()
    return folder / "node_modules" / package


def node_command(package, version):
    return [str(_node() / "node"), str(npm_package(package, version) / "dist/index.js")]
