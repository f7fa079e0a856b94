"""JSON that a person can read and compare: one line for each row, and for all else that fits on one."""

import json
from collections.abc import Iterator
from typing import Any

_WIDTH = 120
_one_line = json.JSONEncoder(ensure_ascii=False).encode


def lay_out(value: Any) -> str:
    return "".join([*_laid_out(value, "", ""), "\n"])


def _laid_out(value: Any, indent: str, name: str) -> Iterator[str]:
    inner = indent + " "
    is_whole = name in ("all", "columns") or not isinstance(value, dict | list)
    if is_whole or not value or (not _is_long(value) and len(inner) + len(_one_line(value)) <= _WIDTH):
        yield _one_line(value)
    elif name in ("rows", "change") and isinstance(value, list):
        yield "[\n" + ",\n".join(inner + _one_line(row) for row in value) + f"\n{indent}]"
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield f"{',' if at else '['}\n{inner}"
            yield from _laid_out(each, inner, "")
        yield f"\n{indent}]"
    else:
        for at, (key, each) in enumerate(value.items()):
            yield f"{',' if at else '{'}\n{inner}{json.dumps(key)}: "
            yield from _laid_out(each, inner, key)
        yield f"\n{indent}}}"


def _is_long(value: Any) -> bool:
    """Told without writing it out, as each level above a long table otherwise would."""
    return (
        any(map(_is_long, value.values()))
        if isinstance(value, dict)
        else isinstance(value, list) and len(value) > _WIDTH
    )
