"""Stand-ins for people. Each has the same one throughout a case, so that the case replays as its run went."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tminus.db.database import Tx
from tminus.db.past import Row
from tminus.db.shop import terms
from tminus.db.stories import Turn
from tminus.domain.masking import Detail, phrase
from tminus.domain.traces import Span
from tminus.evals.cases import Setup
from tminus.evals.scratch import STORE
from tminus.tracing.masks import masker_for

_PERSONAL: dict[str, dict[str, Detail]] = {
    "customers": {"email": "email", "name": "name", "external_id": "customer"},
    "customer_orders": {"email": "email", "customer": "customer"},
    "order_lines": {"customer": "customer"},
    "suppliers": {"email": "email"},
}
_WITH_A_SHOPPERS_WORDS = {"quotes": ("plan", "answer"), "shop_orders": ("bought",), "proposals": ("terms",)}
"""Those of other shoppers than the run's own are left out."""
_CATALOGUE = ("products", "product_history", "bundle_parts", "other_stock", "stock_movements", "sale_prices")
_BETWEEN_NAMES = re.compile(r", for |[Aa]n agent of |(?<=\)) and ")
_WITH_A_FACE = re.compile(r".+ \((?:web|API|CLI|MCP)\)")
_POSTCODE = re.compile(r"(?P<area>\d{2,4})\d\d|(?P<district>[A-Z]{1,2}\d[A-Z\d]? ?)\d[A-Z]{2}", re.IGNORECASE)
_FORMS: dict[Detail, str] = {
    "email": "person{:06}@example.com",
    "name": "Name{}",
    "customer": "customer{:06}",
    "phone": "phone-{}",
    "address": "address-{}",
    "tracking": "TRACK{:06}",
    "secret": "hidden-{}",
}


class AsItIs:
    """For a generated shop, which has nobody to hide."""

    def row(self, table: str, row: Row) -> Row:
        return row

    def email(self, address: str) -> str:
        return address

    def turn(self, turn: Turn) -> Turn:
        return turn

    def setup(self, setup: Setup) -> Setup:
        return setup

    def __call__(self, value: Any) -> Any:
        return value


class Anonymiser(AsItIs):
    def __init__(self, tx: Tx, turns: Sequence[Turn], title: str) -> None:
        self._given: dict[Detail, dict[str, str]] = {detail: {} for detail in _FORMS}
        # A SKU may look like a phone number, and a title like an address.
        self._own = "\n".join(tx.column("SELECT sku || ' ' || title FROM products"))
        self._said = json.dumps([span.inputs for turn in turns for span in turn.spans], ensure_ascii=False)
        self._own_pages = re.compile(rf"/shop/{tx.store.id}\b")
        self._is_own: dict[str, bool] = {}
        self._mask = masker_for(tx, turns, self._in_text)
        # In their order, since tools list customers by address.
        for email in tx.column("SELECT email FROM customers ORDER BY email"):
            self._stand_in("email", email)
        actors = tx.column("SELECT DISTINCT actor FROM audit") + [turn.spans[0].inputs.get("by") for turn in turns]
        actors += [
            turn.spans[0].inputs.get("decision", {}).get("by") for turn in turns if turn.spans[0].name == "resume"
        ]
        names = {name for actor in [*actors, title] for name in _BETWEEN_NAMES.split(str(actor))}
        staff = sorted(filter(_WITH_A_FACE.fullmatch, names), key=lambda name: (-len(name), name))
        self._swaps = {name: f"Person {number}" for number, name in enumerate(staff, 1)}
        if address := tx.store.settings.postal_address:
            self._swaps[address] = "the shop's address"
        for number, code in enumerate(terms.get(tx).terms().rules.groups.values(), 1):
            self._swaps |= dict.fromkeys((code, code.casefold()), f"access-code-{number}")

    def _stand_in(self, detail: Detail, text: str) -> str:
        if detail == "customer" and "@" in text:
            detail = "email"
        if detail == "name" and len(parts := phrase(text).split()) > 1:
            return " ".join(self._stand_in("name", part) for part in parts)
        if detail == "address" and (postcode := _POSTCODE.fullmatch(text)):
            # Its area decides what can be delivered.
            return postcode["area"] + "00" if postcode["area"] else postcode["district"] + "0AA"
        given, key = self._given[detail], phrase(text) if detail in ("name", "tracking", "customer") else text.lower()
        return given.get(key) or given.setdefault(key, _FORMS[detail].format(len(given) + 1))

    def _in_text(self, detail: Detail, text: str) -> str:
        if text not in self._is_own:
            self._is_own[text] = detail in ("phone", "address") and text in self._own
        return text if self._is_own[text] else self._stand_in(detail, text)

    def _swap(self, value: Any) -> Any:
        match value:
            case str():
                for real, other in self._swaps.items():
                    value = value.replace(real, other)
                return self._own_pages.sub(f"/shop/{STORE}", value)
            case list():
                return [self._swap(each) for each in value]
            case dict():
                return {key: self._swap(each) for key, each in value.items()}
        return value

    def __call__(self, value: Any) -> Any:
        return self._mask(self._swap(value))

    def row(self, table: str, row: Row) -> Row:
        for name in _WITH_A_SHOPPERS_WORDS.get(table, ()):
            words = (row[name] or {}).get("customisation")
            if words and json.dumps(words, ensure_ascii=False) not in self._said:
                row = row | {name: row[name] | {"customisation": ""}}
                row |= {"evidence": row["evidence"] | {"notes": []}} if table == "proposals" else {}
        if table not in _PERSONAL:
            return row if table in _CATALOGUE else {name: self(value) for name, value in row.items()}
        hidden = {name: self._stand_in(detail, row[name]) for name, detail in _PERSONAL[table].items() if row.get(name)}
        return row | hidden | {name: self(row[name]) for name in ("parcels", "suppressed") if row.get(name)}

    def email(self, address: str) -> str:
        return self._stand_in("email", address)

    def turn(self, turn: Turn) -> Turn:
        return replace(turn, spans=[self._span(span) for span in turn.spans])

    def _span(self, span: Span) -> Span:
        masked = replace(span.masked(self), name=span.name)
        if span.kind == "model" and "tools" in span.inputs:
            masked.inputs["tools"] = span.inputs["tools"]
        return masked

    def setup(self, setup: Setup) -> Setup:
        return setup.model_copy(update={"settings": self(setup.settings)})
