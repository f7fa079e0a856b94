"""Uploading files. The page sends the same form."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from tminus.actions.imports import ImportReport, import_files
from tminus.connectors.files.dates import DateOrder
from tminus.connectors.files.headers import Choice
from tminus.connectors.files.sources import LARGEST_FILE, MOST_MEMBERS
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.web.access import SignedIn, Visit
from tminus.web.api.answers import answer, new_router

LARGEST_UPLOAD = LARGEST_FILE + 2**20
_CHOICES = TypeAdapter(dict[str, Choice])
_FORM = {
    "type": "object",
    "required": ["files"],
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "choices": {
            "type": "string",
            "description": 'JSON, by file name: {"a.csv": {"kind": "products", "columns": {"Ref": "sku"}}}. '
            'A price list or purchase orders may also have a "supplier".',
        },
    },
}

router = new_router("import")


@dataclass(frozen=True)
class Upload:
    paths: list[Path]
    choices: dict[str, Choice]
    dates: DateOrder | None
    sales_calendar: bool

    def run(self, visit: SignedIn, preview: bool) -> ImportReport:
        return import_files(
            visit.app,
            visit.who,
            self.paths,
            self.dates,
            sales_calendar=self.sales_calendar,
            choices=self.choices,
            preview=preview,
        )


async def _upload(visit: Visit, dates: DateOrder | None = None, sales_calendar: bool = False) -> AsyncIterator[Upload]:
    """Read by hand, since FastAPI would take in a declared file before it checked who sent it."""
    async with visit.request.form(max_files=MOST_MEMBERS) as form:
        files = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
        if not files:
            raise Refusal("Choose a file first: send it as multipart form data, in a field called files.")
        try:
            choices = _CHOICES.validate_json(str(form.get("choices") or "{}"))
        except ValidationError as error:
            fault = error.errors()[0]
            raise Refusal(f"{'.'.join(map(str, ('choices', *fault['loc'])))}: {fault['msg']}.") from None
        with tempfile.TemporaryDirectory(prefix="tminus-") as folder:
            paths = [await run_in_threadpool(_save, each, Path(folder, str(place))) for place, each in enumerate(files)]
            yield Upload(paths, choices, dates, sales_calendar)


def _save(file: UploadFile, folder: Path) -> Path:
    name = PureWindowsPath(words.one_line(file.filename or "")).name
    path = folder / (name.encode()[-200:].decode(errors="ignore").lstrip(".") or "upload")
    folder.mkdir()
    with path.open("wb") as saved:
        shutil.copyfileobj(file.file, saved)
    return path


Uploaded = Annotated[Upload, Depends(_upload)]


@router.post(
    "/import",
    response_model=ImportReport,
    max_body_size=LARGEST_UPLOAD,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
)
def upload_files(visit: Visit, upload: Uploaded, preview: bool = False) -> Response:
    """All of the files, or none. A preview gives the same report and changes nothing."""
    return answer(visit, upload.run(visit, preview))
