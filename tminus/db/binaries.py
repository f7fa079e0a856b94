"""Finding Postgres's programs: those on the machine, or else conda-forge's, installed on first use."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path

from tminus.domain.refusal import Refusal

OLDEST_MAJOR = 15
"""The first with `security_invoker` views."""
DOWNLOADED_MAJOR = 17

_USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


def installed() -> Iterator[Path]:
    for program in ("pg_ctl", "postgres"):
        if found := shutil.which(program):
            yield Path(found).resolve().parent
    for pattern in _USUAL_PLACES:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def find(places: Iterable[Path], major: int | None, user: int | None) -> Path:
    """The folder with `initdb` and `pg_ctl`. Existing data opens only with the `major` version that made it."""
    for folder in places:
        found = _major_of(folder, user)
        if found is not None and (found == major if major else found >= OLDEST_MAJOR):
            return folder
    # Root's own cache is closed to the user that the server then runs as.
    cache = site_cache_path("tminus") if os.geteuid() == 0 else user_cache_path("tminus")
    major = major or DOWNLOADED_MAJOR
    try:
        return install(f"postgresql {major}.*", cache / f"postgresql-{major}")
    except Exception as error:
        raise Refusal(
            f"Postgres {major} is not on this machine, and installing it from conda-forge failed: {error}. "
            "Check the connection, install Postgres yourself, or set TMINUS_DATABASE_URL."
        ) from error


def _major_of(folder: Path, user: int | None) -> int | None:
    if not (folder / "initdb").exists():
        return None
    try:
        answer = subprocess.run([folder / "pg_ctl", "--version"], capture_output=True, text=True, user=user)
    except OSError:
        return None
    found = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(found[1]) if found else None


def install(package: str, prefix: Path) -> Path:
    """From conda-forge, once. Returns the folder with its programs."""
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    import asyncio

    import rattler

    async def fetch() -> None:
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    print(f"Installing {package} in {prefix} (once)…", file=sys.stderr)
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            asyncio.run(fetch())
            complete.touch()
    return prefix / "bin"
