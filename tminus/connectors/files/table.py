"""From a file's text to a table of cells, each with the row that a spreadsheet shows it in."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import polars as pl

from tminus.connectors.files.headers import HEADER_WITHIN_LINES, Choice, Header, find_header
from tminus.connectors.files.layouts import Column
from tminus.connectors.files.sources import Source, text_of
from tminus.domain import words
from tminus.domain.refusal import Refusal

MOST_ROWS = 12_000_000
_CHUNK_ROWS = 500
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)

# A product's description may hold whole pictures.
csv.field_size_limit(2**25)


@dataclass(frozen=True)
class Table:
    headers: dict[Column, str]
    """Each column found, as the file spells it."""
    cells: pl.DataFrame
    delimiter: str
    notes: list[str]


def read_header(source: Source, choice: Choice, remembered: Mapping[str, Choice]) -> Header:
    with text_of(source) as text:
        return find_header(list(islice(text, HEADER_WITHIN_LINES)), choice, remembered)


def read_table(source: Source, header: Header) -> Table:
    where = {column: places[0] for column, places in header.places.items()}
    names = [words.one_line(name) for name in header.cells]
    notes = []
    if ignored := [name for index, name in enumerate(names) if name and index not in where.values()]:
        notes.append(f"Columns not used: {words.some(ignored, 10)}.")
    # Some programs leave off empty cells at the end of a row. A missing figure may be a shifted one, though.
    optional = ("text", "prose", "tags", "parts")
    least = 1 + max((index for each, index in where.items() if each.required or each.cell not in optional), default=0)
    # `itemgetter` gives tuples only for two places or more.
    kept = list(where.values()) * (2 if len(where) == 1 else 1)
    with text_of(source) as text:
        lines = islice(text, header.lines, None)
        rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        chunks = _chunks(rows, header.row + 1, len(names), least, kept)
        cells = pl.concat(_frames(chunks, header.row + 1, [each.name for each in where], len(kept)), rechunk=True)
    if len(cells) and _TOTAL.fullmatch(next((cell for cell in cells.row(-1)[1:] if cell), "").strip()):
        notes.append(f"Row {cells['row'][-1]} is a total, and was left out.")
        cells = cells.head(-1)
    return Table({column: names[index] for column, index in where.items()}, cells, header.delimiter, notes)


def _frames(chunks: Iterator[pl.Series], first_row: int, names: list[str], stride: int) -> Iterator[pl.DataFrame]:
    """Without the empty rows, and with each distinct cell held once."""
    yield pl.DataFrame(schema={"row": pl.Int32, **dict.fromkeys(names, pl.Categorical)})
    while some := list(islice(chunks, 200)):
        # One flat series, cut into columns by polars: far quicker than turning rows into columns in Python.
        flat = pl.concat(some, rechunk=True)
        frame = pl.DataFrame({name: flat.gather_every(stride, index) for index, name in enumerate(names)})
        filled = frame.with_row_index("row", first_row).filter(pl.any_horizontal(pl.col(names).str.strip_chars() != ""))
        yield filled.cast({"row": pl.Int32, **dict.fromkeys(names, pl.Categorical)})
        first_row += len(frame)


def _chunks(rows: Iterator[list[str]], first_row: int, width: int, least: int, kept: list[int]) -> Iterator[pl.Series]:
    """The cells at the places in `kept`, row after row."""
    wanted = itemgetter(*kept)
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
        if first_row + len(chunk) > MOST_ROWS:
            raise Refusal(f"it has more than the limit of {MOST_ROWS:,} rows. Split it.")
        if set(map(len, chunk)) != {width}:
            chunk = [_fitted(cells, width, least, row) for row, cells in enumerate(chunk, first_row)]
        yield pl.Series(list(chain.from_iterable(map(wanted, chunk))), dtype=pl.String)
        first_row += len(chunk)


def _fitted(cells: list[str], width: int, least: int, row: int) -> list[str]:
    if any(cell.strip() for cell in cells[width:]):
        raise Refusal(
            f"row {row} has {len(cells)} cells, and the header {width}. Quote any value that holds a separator."
        )
    if len(cells) < least and any(cell.strip() for cell in cells):
        raise Refusal(f"row {row} has only {words.count(len(cells), 'cell')}, and the header {width}. Is it cut short?")
    return (cells + [""] * width)[:width]
