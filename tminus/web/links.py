"""Messages are written for the terminal too. On a page, what they ask for links to where it is put right."""

import re

from markupsafe import Markup, escape

from tminus.web.setting_fields import LABELS

_PLACES = {
    "Without a cost": "/products?lacking=cost",
    "Without a stock count": "/products?lacking=on_hand",
    "Without a supplier": "/products?lacking=supplier",
    "Suppliers without a lead time": "/suppliers",
    "Suppliers without an email address": "/suppliers",
}
_NAMED = re.compile(rf"^(?:{'|'.join(_PLACES)})|(?:(?<=\()|(?<=the setting )|(?<=: set ))(?:{'|'.join(LABELS)})\b")
_LINK = Markup('<a href="{}">{}</a>')


def linked(text: str) -> Markup:
    def link(found: re.Match[str]) -> str:
        name = found[0]
        if name in _PLACES:
            return _LINK.format(_PLACES[name], name)
        return _LINK.format(f"/settings?show={name}", LABELS[name])

    return Markup(_NAMED.sub(link, escape(text)))
