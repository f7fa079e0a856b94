"""From a file's bytes to a table of text cells, each with the row that a spreadsheet shows it in."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import chardet
import polars as pl

from tminus.connectors.files.layouts import LAYOUTS, Column, Layout
from tminus.domain import words
from tminus.domain.refusal import Refusal

LARGEST_FILE = 2**30
# A short file gives too little to tell the Western code page from its Central European twin.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932")
_HEADER_WITHIN_ROWS = 30
_CHUNK_ROWS = 2_000
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    layout: Layout
    headers: dict[Column, str]
    """Each column found, as the file spells it."""
    cells: pl.DataFrame
    delimiter: str
    notes: list[str]


def open_text(path: Path) -> io.TextIOWrapper:
    too_large = Refusal(f"it is larger than the limit of {LARGEST_FILE // 2**30} GB, unpacked. Split it.")
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise too_large
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(f"it cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > LARGEST_FILE:
        raise too_large
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".zip", ".pdf"):
        raise Refusal(f"{path.suffix} files cannot be imported. Save it as CSV.")
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise Refusal("it is not text. Save it as CSV in UTF-8.")
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def read_table(path: Path) -> Table:
    text = open_text(path)
    header_row, delimiter, header, layout = _find_header(list(islice(text, _HEADER_WITHIN_ROWS)))
    positions = layout.match(header)
    for column, places in positions.items():
        if len(places) > 1:
            raise Refusal(
                f'it has {len(places)} columns called "{header[places[0]]}". Keep the one with the {column.name}.'
            )
    where = {column: places[0] for column, places in positions.items()}
    text.seek(0)
    for _ in range(header_row):
        text.readline()
    rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    notes = []
    if ignored := [name.strip() for index, name in enumerate(header) if name.strip() and index not in where.values()]:
        notes.append(f"Columns not used: {words.some(ignored, 10)}.")
    cells = pl.concat(_chunks(rows, header_row + 1, len(header), where), rechunk=True)
    cells = cells.filter(pl.any_horizontal(pl.exclude("row").str.strip_chars() != ""))
    if len(cells) and _TOTAL.fullmatch(next((cell for cell in cells.row(-1)[1:] if cell), "").strip()):
        notes.append(f"Row {cells['row'][-1]} is a total, and was left out.")
        cells = cells.head(-1)
    if cells.is_empty():
        raise Refusal("it has a header but no rows.")
    return Table(layout, {column: header[index].strip() for column, index in where.items()}, cells, delimiter, notes)


def _find_header(lines: list[str]) -> tuple[int, str, list[str], Layout]:
    """The row, delimiter and layout that together know most columns."""
    if not "".join(lines).strip():
        raise Refusal("it is empty.")
    candidates = [
        (row, delimiter, header, layout)
        for row, line in enumerate(lines, 1)
        for delimiter in ",;\t|"
        for header in csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True)
        for layout in LAYOUTS
    ]
    row, delimiter, header, layout = max(
        candidates, key=lambda each: (len(each[3].match(each[2])), not each[3].lacks(each[2]))
    )
    if not layout.match(header):
        raise Refusal(
            f'no header was found (it starts with "{words.one_line(lines[0])[:60]}"). Products need a column sku; '
            "sales need date, sku and quantity; suppliers need supplier; customers need email."
        )
    if lacking := layout.lacks(header):
        raise Refusal(f"it looks like {layout.kind}, but has no column {' or '.join(lacking)}.")
    return row, delimiter, header, layout


def _chunks(rows: Iterator[list[str]], first_row: int, width: int, where: dict[Column, int]) -> Iterator[pl.DataFrame]:
    schema = {"row": pl.Int32, **{column.name: pl.String for column in where}}
    # Some programs leave off empty cells at the end of a row. A missing figure may be a shifted one, though.
    least = 1 + max(
        index for column, index in where.items() if column.required or column.cell not in ("text", "tags", "parts")
    )
    yield pl.DataFrame(schema=schema)
    while True:
        chunk: list[list[str]] = []
        try:
            chunk.extend(islice(rows, _CHUNK_ROWS))
        except csv.Error as error:
            raise Refusal(
                f"row {first_row + len(chunk)}: a quotation mark is unclosed or misplaced ({error})."
            ) from None
        if not chunk:
            return
        if set(map(len, chunk)) != {width}:
            chunk = [_fitted(cells, width, least, row) for row, cells in enumerate(chunk, first_row)]
        # One flat series, cut into columns by polars: far quicker than turning rows into columns in Python.
        flat = pl.Series(list(chain.from_iterable(chunk)), dtype=pl.String)
        numbers = pl.int_range(first_row, first_row + len(chunk), dtype=pl.Int32, eager=True).alias("row")
        yield pl.DataFrame(
            [numbers, *(flat.gather_every(width, index).alias(each.name) for each, index in where.items())]
        )
        first_row += len(chunk)


def _fitted(cells: list[str], width: int, least: int, row: int) -> list[str]:
    if any(cell.strip() for cell in cells[width:]):
        raise Refusal(
            f"row {row} has {len(cells)} cells, and the header {width}. Quote any value that holds a separator."
        )
    if len(cells) < least and any(cell.strip() for cell in cells):
        raise Refusal(f"row {row} has only {words.count(len(cells), 'cell')}, and the header {width}. Is it cut short?")
    return (cells + [""] * width)[:width]
