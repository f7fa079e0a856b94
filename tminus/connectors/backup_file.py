"""A backup is a zip file: each table as Postgres's COPY text, each artifact, and a manifest that is written last.

Every later release must read what this one writes, so the layout only ever gains fields.
"""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from tminus.domain.refusal import Refusal

MANIFEST = "tminus-backup.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


class Contents(BaseModel):
    """Of a database."""

    format: str
    columns: dict[str, list[str]]
    """By table."""
    sequences: dict[str, int]


class Manifest(BaseModel):
    made_at: datetime
    database: Contents
    artifacts: list[int]
    secret_key: str


def table_member(table: str) -> str:
    return f"tables/{table}.tsv"


def artifact_member(artifact_id: int) -> str:
    return f"artifacts/{artifact_id}"


def writing(out: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def opened(source: IO[bytes]) -> tuple[zipfile.ZipFile, Manifest]:
    """It is read through once, so that damage shows before anything is changed."""
    try:
        archive = zipfile.ZipFile(source)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        wanted = {*map(table_member, manifest.database.columns), *map(artifact_member, manifest.artifacts)}
        if wanted <= set(archive.namelist()) and archive.testzip() is None:
            return archive, manifest
    except _DAMAGE:
        pass
    raise Refusal("That file is damaged, cut short, or not a backup of T-Minus. Nothing was changed.")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, which takes the place of an earlier backup once it is whole."""
    try:
        if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_backup(path))):
            raise Refusal(f"{path} exists and is not a backup, so it is left alone. Choose another name.")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name[:100]}.") as folder:
            with (new := Path(folder) / "new").open("wb") as out:
                new.chmod(0o600)
                yield out
                out.flush()
                os.fsync(out.fileno())
            new.replace(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None


def _is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, MANIFEST).exists()
