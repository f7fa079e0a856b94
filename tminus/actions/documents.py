"""What a merchant takes away: artifacts, exports and JSON."""

import csv
import io
import json
from dataclasses import is_dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import TextIO
from uuid import UUID

from pydantic import BaseModel

from tminus.app import App
from tminus.connectors import spreadsheet
from tminus.db import artifacts
from tminus.domain.refusal import NotFound


def read_artifact(app: App, store_id: int, artifact_id: int) -> tuple[str, bytes]:
    """Its name and content."""
    with app.db.read(store_id) as tx:
        artifact, content = artifacts.get(tx, artifact_id)
    return artifact.name, app.storage.get(artifact.key) if content is None else content


def export(app: App, store_id: int, name: str, out: TextIO) -> None:
    # Imported late: it brings in the planners, and every command that prints comes through this module.
    from tminus.db import exports

    if name not in exports.QUERIES:
        raise NotFound(f'There is no export "{name}". There is: {", ".join(exports.QUERIES)}.')
    with app.db.read(store_id) as tx:
        spreadsheet.write(out, exports.rows(tx, name), tx.store.zone)


def export_rows(app: App, store_id: int, name: str) -> list[dict[str, str]]:
    """The same cells, without the apostrophe that is there for spreadsheets."""
    export(app, store_id, name, out := io.StringIO(newline=""))
    out.seek(0)
    return [{column: cell.removeprefix("'") for column, cell in row.items()} for row in csv.DictReader(out)]


def to_json(value: object, zone: tzinfo) -> str:
    """Money as a decimal string, and times with the store's offset."""

    def plain(part: object) -> object:
        if isinstance(part, Decimal):
            return f"{part:f}"
        if isinstance(part, datetime):
            return part.astimezone(zone).isoformat(timespec="seconds")
        if isinstance(part, date):
            return part.isoformat()
        if isinstance(part, UUID):
            return str(part)
        if is_dataclass(part) or isinstance(part, BaseModel):
            return vars(part)
        raise TypeError(f"{type(part).__name__} has no JSON form")

    return json.dumps(value, default=plain)
