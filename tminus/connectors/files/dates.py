"""Dates as people and spreadsheets write them. Day-first or month-first is settled by a column as a whole."""

import re
from collections.abc import Iterable
from datetime import date, datetime, tzinfo
from typing import Literal

from dateutil import parser

from tminus.domain.store import YEARS

DateOrder = Literal["day-first", "month-first"]
UNCLEAR = "could be day-first or month-first. Add --dates day-first or --dates month-first"

_NUMERIC = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})(?!\d)")
_PLAIN_TIME = re.compile(r"[ T,]+\d{1,2}:\d{2}(:\d{2}(\.\d+)?)?( ?[ap]m)?$", re.IGNORECASE)


class Dates:
    """Raises `ValueError` with the rest of a sentence about the cell."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None, zone: tzinfo) -> None:
        self._zone, self._order = zone, order
        self._read: dict[str, date] = {}
        for cell in cells if order is None else ():
            if (found := _NUMERIC.match(cell.strip())) and max(int(found[1]), int(found[2])) > 12:
                self._order = "day-first" if int(found[1]) > 12 else "month-first"
                break

    def read(self, cell: str) -> date:
        try:
            return self._day(datetime.fromisoformat(cell))
        except ValueError:
            # A time without a zone cannot change the day, and dropping it leaves few values to parse.
            text = _PLAIN_TIME.sub("", cell)
        if text not in self._read:
            self._read[text] = self._day(self._parse(text))
        return self._read[text]

    def _day(self, moment: datetime) -> date:
        if moment.year not in YEARS:
            raise ValueError(f"is not between {YEARS[0]} and {YEARS[-1]}")
        return (moment.astimezone(self._zone) if moment.tzinfo else moment).date()

    def _parse(self, text: str) -> datetime:
        if re.fullmatch(r"[\d.,]+", text) and not re.fullmatch(r"\d+\.\d+\.\d+", text):
            raise ValueError("is a number, not a date. Format the column as dates, such as 2027-11-26")
        if found := _NUMERIC.match(text):
            if self._order is None and int(found[1]) != int(found[2]):
                raise ValueError(UNCLEAR)
            day, month = (found[2], found[1]) if self._order == "month-first" else (found[1], found[2])
            year = found[3] if len(found[3]) == 4 else f"20{found[3]}"
            text = f"{year}-{month:0>2}-{day:0>2}{text[found.end() :]}"
        try:
            # With two sets of defaults, a part that the text lacks shows as a difference.
            one, other = (
                parser.parse(text, default=datetime.fromisoformat(each)) for each in ("2000-01-01", "2004-03-03")
            )
        except (ValueError, OverflowError):
            raise ValueError(f"is not a {self._order or 'real'} date") from None
        if one != other or (re.match(r"\d{4}\D(\d\d)\D", text) and int(text[5:7]) != one.month):
            raise ValueError(f"is not a whole {self._order or 'real'} date, such as 2027-11-26")
        return one
