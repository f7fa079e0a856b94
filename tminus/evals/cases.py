"""A case, and its file."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import available_timezones

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from tminus.db.past import Row
from tminus.domain.refusal import Refusal
from tminus.domain.settings import StoreSettings
from tminus.domain.traces import Label, RunKind
from tminus.evals.layout import lay_out

SHOPS = "shops"
"""The folder, beside the cases, of the shops that they share."""
LARGEST_FILE = 500 * 2**20
_GZIP = 16 + zlib.MAX_WBITS
_ZONES = cache(available_timezones)


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Sheet(Part):
    """Rows, without saying again in each what they all share."""

    all: Row = {}
    columns: list[str] = []
    rows: list[list[Any]]
    packed: list[str] = []
    """Rows that are too many to read, in parts. Each is CSV without a header, through gzip and then base64."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("a row does not have one value for each column")
        return self

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Sheet":
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = [name for name in names if any(row.get(name) != rows[0].get(name) for row in rows)]
        shared = {name: rows[0][name] for name in names if name not in columns and rows[0].get(name) is not None}
        return cls.model_construct(all=shared, columns=columns, rows=[[row.get(c) for c in columns] for row in rows])

    @classmethod
    def of_csv(cls, columns: Sequence[str], parts: Iterable[bytes]) -> "Sheet":
        packed = [b64encode(zlib.compress(part, 4, _GZIP)).decode() for part in parts]
        return cls(columns=list(columns), rows=[], packed=packed)

    def unpacked(self) -> Iterator[bytes]:
        for part in self.packed:
            unpacking = zlib.decompressobj(_GZIP)
            try:
                content = unpacking.decompress(b64decode(part), LARGEST_FILE)
            except (ValueError, zlib.error):
                content = None
            if content is None or not unpacking.eof:
                raise Damaged("Its packed rows cannot be unpacked.")
            yield content

    def read(self) -> list[Row]:
        """Those that are not packed."""
        return [self.all | dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Patch(Part):
    """To one table. A change or a removal names its row by the table's key."""

    remove: list[Row] = []
    change: list[Row] = []
    add: Sheet | None = None


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    StoreSettings.model_validate(given)
    return given


def _zone(name: str) -> str:
    if name not in _ZONES():
        raise ValueError(f'"{name}" is not a time zone')
    return name


class Setup(Part):
    settings: Annotated[dict[str, Any], AfterValidator(_settings)] = {}
    model: bool = False
    mail: bool = False
    public_url: str | None = None
    search_by_meaning: bool = True


class Shop(Part):
    name: str
    currency: str
    timezone: Annotated[str, AfterValidator(_zone)]
    rehearsal: bool
    setup: Setup
    tables: dict[str, Sheet]


class ToolCall(Part):
    id: str | None = None
    name: str | None
    arguments: Any = {}


class Reply(Part):
    """What the model answered, and digests of what it was asked."""

    prompt: dict[str, str] = {}
    model: str = "scripted"
    text: str = ""
    calls: list[ToolCall] = []
    tokens: tuple[int, int] | None = None
    failed: bool = False


class OutsideReply(Part):
    tool: str
    arguments: Any
    outcome: dict[str, str] | None = None
    refusal: str | None = None


class Parked(Part):
    node: str
    plan: dict[str, Any]


class Step(Part):
    at: AwareDatetime
    do: str
    given: dict[str, Any] = {}
    must: list[str] = []
    must_not: list[str] = []
    wrong: list[str] = []
    """What a run that was labelled wrong did. Its case fails while every step does just this."""
    model: list[Reply] = []
    outside: list[OutsideReply] = []
    setup: Setup | None = None
    meanwhile: dict[str, Patch] = {}
    """What else changed in the store since the step before."""
    parked: Parked | None = None
    ids: list[str] = []
    numbers: dict[str, int] = {}
    """The ids and row numbers that the run gave out, since later steps name them."""


class Origin(Part):
    shop: Literal["generated", "a store, anonymised"]
    model: str
    labelled: str
    """By whom: "model-labelled", "by the merchant" or "not labelled"."""


class Case(Part):
    format: Literal[1]
    title: str
    kind: RunKind
    run: str
    label: Label | None = None
    note: str = ""
    origin: Origin
    steps: Annotated[list[Step], Field(min_length=1)]
    shop: Shop | Annotated[str, Field(pattern=r"^[\w-]+$")]
    """Or the name of a shared one."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not any(step.must or step.must_not or step.wrong for step in self.steps):
            raise ValueError("it expects nothing, so it could never fail")
        return self


class Damaged(Refusal):
    pass


P = TypeVar("P", bound=Part)


def parse(form: type[P], value: object) -> P:
    try:
        return form.model_validate(value)
    except ValidationError as error:
        # A shop may also be a name, and that it is not one says nothing.
        first = max(error.errors()[:20], key=lambda each: len(each["loc"]))
        where = ".".join(map(str, first["loc"])) or "the file"
        raise Damaged(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from None


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise Damaged(f"{path.name} is over {LARGEST_FILE // 2**20} MB.")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise Damaged(f"{path.name} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{path.name} is not JSON: {error}.") from None


def read_case(path: Path) -> tuple[Case, Shop]:
    case = parse(Case, read_json(path))
    if isinstance(case.shop, Shop):
        return case, case.shop
    for folder in path.resolve().parents[:3]:
        if (shared := folder / SHOPS / f"{case.shop}.json").exists():
            return case, _shared_shop(shared, shared.stat().st_mtime_ns)
    raise Damaged(f"Its shop, {SHOPS}/{case.shop}.json, is not there.")


@lru_cache(32)
def _shared_shop(path: Path, _: int) -> Shop:
    return parse(Shop, read_json(path))


def case_files(place: Path) -> dict[str, Path]:
    """By name, which is the path inside the folder."""
    if place.is_file():
        return {place.stem: place}
    paths = {path.relative_to(place).with_suffix(""): path for path in sorted(place.rglob("*.json"))}
    found = {name.as_posix(): path for name, path in paths.items() if SHOPS not in name.parts[:-1]}
    if not found:
        raise Refusal(f"There are no cases in {place}. `tminus eval add RUN` makes one.")
    return found


def file_name(case: Case, named: str, corrected: bool) -> str:
    """`named` is the id that it was frozen by."""
    return f"{case.kind}-{named}{'-corrected' if corrected else ''}.json"


def as_text(part: Part) -> str:
    return lay_out(part.model_dump(mode="json", exclude_defaults=True))


def write(part: Part, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_text(part), encoding="utf-8")
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
