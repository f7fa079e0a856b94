"""CSV that a spreadsheet opens as data. Text that would start a formula gets an apostrophe."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write(out: TextIO, rows: Iterable[Sequence[object]], zone: tzinfo | None = None) -> None:
    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(FORMULA_STARTS) else value
        if isinstance(value, Decimal):
            return f"{value:f}"
        return value.astimezone(zone).isoformat(timespec="seconds") if isinstance(value, datetime) else value

    csv.writer(out).writerows(map(cell, row) for row in rows)


def text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    write(out, [header, *rows])
    return out.getvalue()
