"""From a file to the texts in it: itself, unpacked, or one for each member of an archive or sheet of a workbook."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from pathlib import Path, PurePosixPath
from typing import IO, cast

import chardet
import fastexcel

from tminus.domain import words
from tminus.domain.refusal import Refusal

LARGEST_FILE = 2 * 2**30
LARGEST_WORKBOOK = 400 * 2**20
"""Both unpacked. A workbook is read whole, and a text file as it goes."""
MOST_CELLS = 50_000_000
MOST_MEMBERS = 200
# A short file gives too little to tell the Western code page from its Central European twin.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932")
_BLOCK = 2**20
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TEXTS = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], IO[bytes]]
    is_sheet: bool = False

    @cached_property
    def encoding(self) -> str:
        """Told from the first block that is more than ASCII. The same pass finds the size of a packed file."""
        size, telling = 0, b""
        with self.open() as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                _check_size(size := size + len(block), LARGEST_FILE)
                if not telling or (telling.isascii() and not block.isascii()):
                    telling = block
        encoding = chardet.detect(telling, max_bytes=len(telling) + 1, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise Refusal("it is not text. Save it as CSV in UTF-8.")
        return encoding


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, fastexcel.FastExcelError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise Refusal(f"it cannot be read: {cause}.") from None
    except UnicodeError:
        raise Refusal("it is not text throughout. Save it as CSV in UTF-8.") from None


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        shown = f"{limit // 2**30} GB" if limit >= 2**30 else f"{limit // 2**20} MB for a workbook"
        raise Refusal(f"it is larger than the limit of {shown}, unpacked. Split it.")


def sources(path: Path) -> tuple[list[Source], list[str]]:
    """What there is to read, and the names of an archive's other members."""
    name, suffix = words.one_line(path.name), path.suffix.lower()
    with _readable():
        _check_size(path.stat().st_size, LARGEST_FILE)
        if suffix in (".numbers", ".pdf"):
            raise Refusal(f"{suffix} files cannot be imported. Save it as CSV or xlsx.")
        if suffix == ".zip":
            return _members(path, name)
        if suffix in _WORKBOOKS:
            return _sheets(name, path.stat().st_size, path.read_bytes), []
    if suffix == ".gz":
        return [Source(name, lambda: cast(IO[bytes], gzip.open(path)))], []
    return [Source(name, lambda: path.open("rb"))], []


def _members(path: Path, name: str) -> tuple[list[Source], list[str]]:
    def opened(member: zipfile.ZipInfo) -> IO[bytes]:
        with zipfile.ZipFile(path) as archive:
            return archive.open(member)

    found, others = [], []
    with zipfile.ZipFile(path) as archive:
        # A member is never read past the size that it declares.
        _check_size(sum(member.file_size for member in archive.infolist()), LARGEST_FILE)
        members = [each for each in archive.infolist() if not each.is_dir()]
        members = [each for each in members if not PurePosixPath(each.filename).name.startswith(".")]
        if len(members) > MOST_MEMBERS:
            raise Refusal(f"it holds more than the limit of {MOST_MEMBERS} files. Split it.")
        for member in members:
            inner, suffix = f"{name}/{words.one_line(member.filename)}", PurePosixPath(member.filename).suffix.lower()
            if member.flag_bits & 1:
                raise Refusal("it is protected by a password. Unpack it first.")
            if suffix in _WORKBOOKS:
                found += _sheets(inner, member.file_size, partial(archive.read, member))
            elif suffix in _TEXTS:
                found.append(Source(inner, partial(opened, member)))
            else:
                others.append(words.one_line(member.filename))
    if not found:
        raise Refusal("it holds no CSV or xlsx file.")
    return found, others


def _check_workbook(book: zipfile.ZipFile) -> None:
    """A sheet takes memory for every cell up to its last, so one stray far cell would take all there is."""
    _check_size(sum(part.file_size for part in book.infolist()), LARGEST_WORKBOOK)
    for name in (name for name in book.namelist() if "worksheets/" in name and not name.endswith("/")):
        with book.open(name) as sheet:
            last = re.search(r'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096).decode(errors="replace"))
        columns = reduce(lambda total, letter: total * 26 + ord(letter) - ord("@"), last[1], 0) if last else 0
        if last and columns * int(last[2]) > MOST_CELLS:
            raise Refusal(
                f"a sheet reaches to cell {last[1]}{last[2]}, past the limit of {MOST_CELLS:,} cells. "
                "Delete what lies beyond its table, or save it as CSV."
            )


def _with_errors_as_text(book: zipfile.ZipFile) -> bytes:
    """The library reads #REF! and its like as empty cells, which would erase a cost without a word."""
    repacked = io.BytesIO()
    with zipfile.ZipFile(repacked, "w") as out:
        for name in dict.fromkeys(book.namelist()):
            part = book.read(name)
            out.writestr(name, re.sub(rb' t="e"(?=[^<>]*>)', b' t="str"', part) if "worksheets/" in name else part)
    return repacked.getvalue()


def _sheets(name: str, size: int, read: Callable[[], bytes]) -> list[Source]:
    """Each sheet becomes CSV, so that one reader serves all."""
    _check_size(size, LARGEST_WORKBOOK)
    data = read()
    if zipfile.is_zipfile(io.BytesIO(data)):
        parts = zipfile.ZipFile(io.BytesIO(data))
        _check_workbook(parts)
        data = _with_errors_as_text(parts)
    book, texts = fastexcel.read_excel(data), {}
    for title in book.sheet_names:
        sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height and sheet.visible == "visible":
            texts[words.one_line(title)] = sheet.to_polars().write_csv(include_header=False).encode("utf-8-sig")
    if not texts:
        raise Refusal("it is empty.")
    several = len(texts) > 1
    return [
        Source(f"{name} ({title})" if several else name, partial(io.BytesIO, text), several)
        for title, text in texts.items()
    ]


@contextmanager
def text_of(source: Source) -> Iterator[io.TextIOWrapper]:
    with _readable(), source.open() as file, io.TextIOWrapper(file, source.encoding, newline="") as text:
        yield text
