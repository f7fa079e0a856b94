"""Checking a call's arguments against its tool's schema, and writing them so that nothing in them is hidden."""

import json
import re
from collections.abc import Iterator
from typing import Any

import regex  # type: ignore[import-untyped]
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from tminus.domain import words
from tminus.domain.outside import OutsideTool
from tminus.domain.refusal import Refusal, did_you_mean

LONGEST_ARGUMENTS = 50_000
_TAKES_OTHERS = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_UNSEEN = regex.compile(r"(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]")


def is_schema(schema: dict[str, Any]) -> bool:
    try:
        dialect = validators.validator_for(schema, Draft202012Validator)
        return dialect(dialect.META_SCHEMA, registry=Registry()).is_valid(schema)
    except (TypeError, AttributeError, ValueError, RecursionError):
        return False


def exact(tool: OutsideTool, arguments: object) -> str:
    """The arguments as JSON. A refusal says how to mend them."""
    if not isinstance(arguments, dict):
        raise Refusal(f'The arguments of {tool.name} must be one JSON object, such as {{"name": "value"}}.')
    try:
        text = json.dumps(arguments, indent=2, ensure_ascii=False, allow_nan=False)
        if len(text) > LONGEST_ARGUMENTS:
            raise Refusal(f"A call's arguments may have {LONGEST_ARGUMENTS:,} characters at most. Shorten them.")
        text.encode()
    except (ValueError, TypeError, RecursionError):
        raise Refusal(f"The arguments of {tool.name} must be plain JSON, with finite numbers and whole text.") from None
    if fault := _fault(tool.schema, arguments):
        raise Refusal(f"{tool.name} was not called: {words.one_line(fault)}")
    return visible(text)


def visible(text: str) -> str:
    """With an escape for each character that shows nothing or reorders others. JSON keeps its meaning."""
    return str(_UNSEEN.sub(lambda found: json.dumps(found[0])[1:-1], text))


def _fault(schema: dict[str, Any], arguments: dict[str, Any]) -> str | None:
    known = schema.get("properties", {})
    # A server would drop a misspelt argument in silence, after the merchant had approved it.
    for name in arguments if known and _TAKES_OTHERS.isdisjoint(schema) else ():
        if name not in known:
            hint = did_you_mean(name[:100], known)
            return f'it has no argument "{name[:100]}".{hint} It takes: {words.some(list(known), 30)[:600]}.'
    dialect = validators.validator_for(schema, Draft202012Validator)
    checker = validators.extend(dialect, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    try:
        # With a registry of its own, a `$ref` is never fetched.
        error = best_match(
            checker(_timed(schema, set(_names_in(arguments))), registry=Registry()).iter_errors(arguments)
        )
    except (Unresolvable, RecursionError, TimeoutError, regex.error):
        return "these arguments cannot be checked against its schema. Use another tool."
    if error is None:
        return None
    message = error.message if len(error.message) < 400 else f"{error.message[:100]}…{error.message[-300:]}"
    return f"{'.'.join(map(str, error.absolute_path))[:200] or 'in its arguments'}: {message}. Mend that and try again."


def _fits(pattern: str, text: str) -> bool:
    """The pattern is another's, in JavaScript's dialect: `re` could neither read it nor be stopped."""
    return bool(regex.search(pattern, text, timeout=0.2))


def _pattern(_: object, pattern: str, value: object, schema: object) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _fits(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _timed(part: Any, names: set[str], is_by_name: bool = False) -> Any:
    """The schema without what would make jsonschema give one of its patterns to `re`.

    Three keywords read `patternProperties`, so each of those becomes a list of the given names that it matches. A
    `$schema` would bring back that dialect's own `pattern`.
    """
    if isinstance(part, list):
        return [_timed(each, names) for each in part]
    if not isinstance(part, dict):
        return part
    if is_by_name:
        return {name: _timed(each, names) for name, each in part.items()}
    timed = {
        key: value if key in ("const", "enum") else _timed(value, names, key in _BY_NAME)
        for key, value in part.items()
        if key != "$schema"
    }
    if isinstance(patterns := timed.get("patternProperties"), dict):
        timed["patternProperties"] = {
            _Matched.of(pattern, at, names): each for at, (pattern, each) in enumerate(patterns.items())
        }
    return timed


class _Matched(str):
    """A pattern for just the names that another matches. An error quotes that other."""

    pattern: str

    @classmethod
    def of(cls, pattern: str, number: int, names: set[str]) -> "_Matched":
        listed = "|".join(re.escape(name) for name in names if _fits(pattern, name)) or "(?!)"
        matched = cls(rf"(?#{number})^(?:{listed})\Z")
        matched.pattern = pattern
        return matched

    def __repr__(self) -> str:
        return repr(self.pattern)


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _names_in(part)
