"""Finding a table's header, and telling from it what the table is."""

import csv
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

from tminus.connectors.files.layouts import BY_COUNT, BY_SIGNS, OWN, Column, Kind, Layout
from tminus.connectors.files.platform_layouts import EXPORTS
from tminus.domain import words
from tminus.domain.refusal import Refusal, did_you_mean

HEADER_WITHIN_LINES = 60
_FROM_A_SUPPLIER = re.compile(r"supplier|wholesale|vendor|dealer|trade|price.?(list|book)", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """What the merchant says about a file."""

    kind: Kind | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Their header to our column. An empty name leaves the column unused."""
    supplier: str | None = None
    """Whose price list or orders these are, where the file does not say."""


@dataclass(frozen=True)
class Header:
    cells: list[str]
    row: int
    lines: int
    """How many lines of text end with it."""
    delimiter: str
    layout: Layout
    places: dict[Column, list[int]]
    choice: Choice
    """With whatever was remembered for this header."""

    @property
    def lacking(self) -> list[str]:
        found = {column.name.partition(":")[0] for column in self.places}
        if self.layout.kind == "supplier-prices" and not found & {"sku", "supplier_sku"}:
            return ["sku", "supplier_sku"]
        return [column.name for column in self.layout.columns if column.required and column.name not in found]

    @property
    def missing(self) -> list[str]:
        """The headers that were mapped but are not there."""
        return [name for name in self.choice.columns if _spelling(name) not in map(_spelling, self.cells)]


@lru_cache(20_000)
def _spelling(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()


@lru_cache(20_000)
def _without_brackets(header: str) -> str:
    return _spelling(re.sub(r"\(.*?\)", "", header))


_KNOWN = {
    _spelling(name)
    for layout in (*EXPORTS, *BY_SIGNS, *BY_COUNT, *OWN.values())
    for column in layout.columns
    for name in column.headers
}


def header_hash(cells: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(sorted(filter(None, map(_spelling, cells)))).encode()).hexdigest()


def find_header(lines: list[str], choice: Choice, remembered: Mapping[str, Choice]) -> Header:
    """The row, delimiter and layout that together know most columns. It may still not do: see `check`."""
    if not "".join(lines).strip():
        raise Refusal("it is empty.")
    candidates: list[Header] = []
    has_one = False
    for delimiter in ",;\t|":
        rows = csv.reader((line[:50_000] for line in lines), delimiter=delimiter, skipinitialspace=True)
        for row, cells in enumerate(islice(rows, HEADER_WITHIN_LINES), 1):
            own = _merged(choice, remembered.get(header_hash(cells)))
            names = (*map(_spelling, cells), *map(_without_brackets, cells))
            # A row of data cannot outdo a header, and trying every layout on each is most of a small import.
            if has_one and not own.columns and _KNOWN.isdisjoint(names):
                continue
            layouts = _layouts(cells, own.kind)
            candidates += [
                Header(cells, row, rows.line_num, delimiter, layout, _match(layout, cells, own.columns), own)
                for layout in layouts
            ]
            has_one = has_one or any(each.places and not each.lacking for each in candidates[-len(layouts) :])

    def merit(each: Header) -> tuple[int, ...]:
        filled = 0 if each.places else sum(bool(re.search(r"[^\W\d]", cell)) for cell in each.cells)
        return len(each.choice.columns) - len(each.missing), len(each.places), not each.lacking, filled

    return max(candidates, key=merit)


def _merged(choice: Choice, remembered: Choice | None) -> Choice:
    if remembered is None or choice.kind not in (None, remembered.kind):
        return choice
    anew = set(map(_spelling, choice.columns))
    kept = {
        theirs: ours
        for theirs, ours in remembered.columns.items()
        if _spelling(theirs) not in anew and not (ours and ours in choice.columns.values())
    }
    return replace(choice, kind=remembered.kind, columns={**kept, **choice.columns})


def _layouts(cells: Sequence[str], kind: Kind | None) -> Sequence[Layout]:
    names = {*map(_spelling, cells), *map(_without_brackets, cells)}
    for layout in (*EXPORTS, *BY_SIGNS):
        if (
            kind in (None, layout.kind)
            and any(names.issuperset(map(_spelling, signs)) for signs in layout.signs)
            and not (layout.unless and any(re.search(layout.unless, name) for name in names))
        ):
            return [layout]
    return [OWN[kind]] if kind else BY_COUNT


def _match(layout: Layout, cells: Sequence[str], mapped: Mapping[str, str]) -> dict[Column, list[int]]:
    """Where each column stands. "Price (USD)" is a price only where no column is called just that."""
    ours = {_spelling(theirs): name for theirs, name in mapped.items()}
    chosen: dict[str, list[int]] = {}
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        if _spelling(cell) in ours:
            chosen.setdefault(ours[_spelling(cell)], []).append(index)
        else:
            exact.setdefault(_spelling(cell), []).append(index)
            loose.setdefault(_without_brackets(cell), []).append(index)
    found = {}
    for column in layout.columns:
        spelled = (exact.get(name) or loose.get(name) for name in map(_spelling, column.headers))
        if places := chosen.get(column.name) or next(filter(None, spelled), None):
            found[column] = places
    taken = {index for places in (*found.values(), *chosen.values()) for index in places}
    for column in layout.columns:
        for index, cell in enumerate(cells) if column.each else ():
            if index not in taken and (one := re.fullmatch(column.each or "", words.one_line(cell), re.IGNORECASE)):
                found.setdefault(replace(column, name=f"{column.name}:{one[1]}", required=False), []).append(index)
    return found


def check(header: Header, name: str) -> None:
    layout, cells = header.layout, header.cells
    for theirs in header.missing:
        raise Refusal(f'it has no column called "{theirs}".{did_you_mean(theirs, cells)}')
    known = [column.name for column in layout.columns if not column.each]
    for ours in filter(None, header.choice.columns.values()):
        if ours not in known:
            raise Refusal(f'"{ours}" is not a column of {layout.export or layout.kind}. There are: {", ".join(known)}.')
    how = 'Say which with --as KIND --map "Their column=our_column".'
    if not header.places:
        raise Refusal(
            f'no header was found (its columns seem to be "{words.one_line(", ".join(cells))[:80]}"). Products need a '
            f"column sku; sales need date, sku and quantity; suppliers need supplier; customers need email. {how}"
        )
    if header.lacking:
        lacking = " or ".join(header.lacking)
        raise Refusal(f"it looks like {layout.export or layout.kind}, but has no column {lacking}. {how}")
    for column, places in header.places.items():
        if len(places) > 1:
            raise Refusal(
                f'it has {len(places)} columns called "{cells[places[0]]}", or read as such. '
                f"Keep the one with the {column.name}."
            )
    found = {column.name: _without_brackets(cells[places[0]]) for column, places in header.places.items()}
    hinted = _FROM_A_SUPPLIER.search(name) or {"rrp", "msrp", "srp"} & set(map(_without_brackets, cells))
    unsure = found.get("price") == "price" and not found.keys() & {"cost", "supplier_cost", "on_hand"}
    if hinted and unsure and not (layout.export or header.choice.kind):
        raise Refusal(
            "its price could be what you charge or what a supplier charges you. Add --as products or "
            "--as supplier-prices."
        )
