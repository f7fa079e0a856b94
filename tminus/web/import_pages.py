"""Importing in the browser: drop files, see how they would be read, then import them."""

import re
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions.import_tables import is_calendar, open_tables
from tminus.connectors.files.dates import UNCLEAR
from tminus.connectors.files.headers import Header
from tminus.connectors.files.layouts import OWN
from tminus.connectors.files.sources import LARGEST_FILE
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.web.access import SignedIn, Visit, needs
from tminus.web.api.imports import LARGEST_UPLOAD, Upload, Uploaded
from tminus.web.render import page

router = APIRouter()
_ABOUT_OPTIONS = re.compile(r"(Add|Say which with) [^.]*--(as|map|dates|supplier)\b[^.]*\.")


@dataclass(frozen=True)
class Mapping:
    """How a spreadsheet's columns are read, for the merchant to change."""

    file: str
    kind: str
    supplier: str
    theirs: dict[str, str]
    """Each header, with our column or else nothing."""
    ours: list[str]


def _mapping(file: str, header: Header) -> Mapping:
    read_as = {place: column.name for column, places in header.places.items() for place in places}
    theirs = {words.one_line(cell): read_as.get(place, "") for place, cell in enumerate(header.cells) if cell.strip()}
    ours = [column.name for column in header.layout.columns]
    return Mapping(file, header.layout.kind, header.choice.supplier or "", theirs, ours)


def _for_page(message: str) -> str:
    """The page has a field for each of the command's options."""
    return _ABOUT_OPTIONS.sub("Say which below.", message)


def _page(visit: SignedIn, **values: object) -> Response:
    blank = {"report": None, "refusal": None, "mappings": (), "dates": None, "ask_dates": False, "calendar": None}
    with visit.read() as tx:
        return page(visit, tx, "import", kinds=list(OWN), largest=LARGEST_FILE, for_page=_for_page, **blank | values)


@router.get("/import")
@needs("own")
def start(visit: Visit) -> Response:
    return _page(visit)


@router.post("/import", max_body_size=LARGEST_UPLOAD)
def upload(visit: Visit, upload: Uploaded, preview: bool = False) -> Response:
    try:
        report = upload.run(visit, preview)
    except Refusal as refusal:
        response = _page(visit, refusal=str(refusal), **_questions(visit, upload, UNCLEAR in str(refusal)))
        response.status_code = 422
        return response
    return _page(visit, report=report, **_questions(visit, upload, False) if preview else {})


def _questions(visit: SignedIn, upload: Upload, unclear_dates: bool) -> dict[str, object]:
    mappings = []
    # A file that cannot even be opened has been refused already, with the cause.
    with suppress(Refusal):
        tables, _ = open_tables(visit.app, visit.who, upload.paths, upload.choices)
        mappings = [_mapping(source.name, header) for source, header in tables if not header.layout.export]
    has_calendar = any(map(is_calendar, upload.paths))
    return {
        "mappings": mappings,
        "dates": upload.dates,
        "ask_dates": unclear_dates or upload.dates is not None,
        "calendar": upload.sales_calendar if has_calendar else None,
    }
