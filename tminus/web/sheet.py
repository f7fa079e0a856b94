"""The cells of a table that can be typed in. A page has over a hundred, which a template's macro draws too slowly."""

from collections.abc import Mapping
from html import escape
from typing import Any

from markupsafe import Markup

_ATTRIBUTES = {"supplier": ' class="long" list="suppliers"', "email": ' class="long"'}


def cells(row: Any, name: str, headings: Mapping[str, str], editable: bool) -> Markup:
    """Each value is sent twice, so that only what was typed over is written. The headings are not escaped."""
    name, drawn = escape(name), []
    for column, heading in headings.items():
        value = getattr(row, column)
        shown = "" if value is None else escape(str(value))
        if editable:
            shown = (
                f'<input type="hidden" name="was.{row.id}.{column}" value="{shown}">'
                f'<input name="{row.id}.{column}" value="{shown}" aria-label="{heading}: {name}"'
                f"{_ATTRIBUTES.get(column, '')}>"
            )
        drawn.append(f'<td data-label="{heading}">{shown}</td>')
    return Markup("".join(drawn))
