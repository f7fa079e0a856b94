"""A customer, as the details by which they can be found in any text."""

import csv
import io
import json
import re
from dataclasses import dataclass

ERASED = "[erased]"
# Written so that Python and Postgres read it alike. In JSON, a line break before a word ends in a letter.
_BEFORE, _AFTER = r"(?:(?<![\w.+-])|(?<=\\[nrt])|(?<=\.\.))", r"(?![\w@-]|\.\w)"


@dataclass(frozen=True)
class Person:
    email: str | None
    ids: frozenset[str]
    """What sales call them, in lower case. An id that others share is not among these."""
    details: frozenset[str]
    """Their address, full name and the like, if those mean nobody else in the store's own business."""

    @property
    def keys(self) -> list[str]:
        return sorted(self.ids | ({self.email} if self.email else set()))

    @property
    def spellings(self) -> list[str]:
        """The longest first. Not every database folds the case of letters outside ASCII, so those are spelled out."""
        cased = {case(each) for each in self.details for case in (str, str.lower, str.upper, str.title)}
        escaped = {json.dumps(each, ensure_ascii=only)[1:-1] for each in cased for only in (True, False)}
        twice = {each.replace("\\", "\\\\") for each in escaped}
        unlike = {each.encode().lower(): each for each in sorted(cased | escaped | twice)}
        return sorted(unlike.values(), key=len, reverse=True)

    @property
    def pattern(self) -> str:
        """Whole words only: ann@example.com is not in joann@example.com."""
        return f"{_BEFORE}(?:{'|'.join(map(re.escape, self.spellings))}){_AFTER}"

    def taken_out_of(self, name: str, content: bytes) -> bytes:
        """A list of subscribers loses their row and keeps a namesake's. Any other text loses their details."""
        if name.startswith("audience-"):
            if not self.email or self.email.encode() not in content:
                return content
            rows, out = csv.reader(io.StringIO(content.decode(), newline="")), io.StringIO()
            csv.writer(out).writerows(row for row in rows if row[0] not in (self.email, f"'{self.email}"))
            return out.getvalue().encode()
        text, folded = content.decode(errors="surrogateescape"), content.lower()
        if not any(each.encode().lower() in folded for each in self.spellings):
            return content
        return re.sub(self.pattern, ERASED, text, flags=re.I).encode(errors="surrogateescape")

    def masked_in(self, packed: bytes) -> bytes:
        """At the same length, which a binary format has written down."""
        pattern = b"|".join(re.escape(each.encode()) for each in self.spellings)
        return re.sub(pattern, lambda found: b"x" * len(found[0]), packed, flags=re.I)


def is_phone(text: str) -> bool:
    return re.fullmatch(r"[+0(][\d ()-]{8,}", text) is not None


def is_distinctive(detail: str) -> bool:
    """A single word, such as Rose, may as well be a product's or a field's."""
    return (
        is_phone(detail)
        or "@" in detail
        or (" " in detail and '"' not in detail and sum(map(str.isalpha, detail)) >= 3)
    )
