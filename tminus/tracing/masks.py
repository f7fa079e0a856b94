"""What a store knows to be private, for masking its traces."""

import calendar
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress

from tminus.db import services
from tminus.db.database import Tx
from tminus.db.stories import Turn
from tminus.domain.masking import Detail, Masker, StandIn, hidden, phrase
from tminus.domain.refusal import Refusal

_SECRET = re.compile(r"key|token|secret|password|header|database_url|smtp_url", re.IGNORECASE)
_CALENDAR = phrase(" ".join([*calendar.month_name, *calendar.day_name, *calendar.month_abbr, *calendar.day_abbr]))
_SHORTEST_ID = 5
"""Anything shorter is more likely a count or a price."""
_OPENERS = "will may mark price order sale show grant best long the can how do"


def masker_for(tx: Tx, turns: Sequence[Turn], stand_in: StandIn = hidden) -> Masker:
    return Masker(_known(tx, turns), _secrets(tx), stand_in)


def _known(tx: Tx, turns: Sequence[Turn]) -> dict[str, Detail]:
    """Whole names always count. Many first and last names are words too, so one alone counts only if its customer is
    in these turns, or somebody typed it with a capital, and if the shop does not use the word itself.
    """
    text = json.dumps([vars(span) for turn in turns for span in turn.spans], ensure_ascii=False, default=str).lower()
    said = set(phrase(text).split())
    addresses = set(re.findall(r"[\w.+%'-]{1,64}@[\w.-]*\w", text)) if "@" in text else set()
    typed = json.dumps([turn.spans[0].inputs for turn in turns], ensure_ascii=False)
    capitals = {word.lower() for word in re.findall(r"[^\W\d_]+", typed) if word.istitle()}
    known: dict[str, Detail] = {}
    alone: set[str] = set()
    for email, name in tx.rows("SELECT email, name FROM customers WHERE name IS NOT NULL"):
        parts = phrase(name).split()
        if len(parts) > 1:
            known |= {" ".join(parts[:4]): "name", " ".join([parts[-1], *parts[:-1]]): "name"}
        is_here = email in addresses or (len(parts) > 1 and said.issuperset(parts) and " ".join(parts) in text)
        alone.update(part for part in parts if is_here or part in capitals)
    known |= {part: "name" for part in alone if len(part) > 2 and not part.isdigit()}
    ids = tx.column("SELECT external_id FROM customers UNION SELECT customer FROM customer_orders")
    known |= {phrase(each): "customer" for each in ids if each and len(each) >= _SHORTEST_ID and "@" not in each}
    numbers = tx.column("SELECT parcel->>1 FROM customer_orders, jsonb_array_elements(parcels) parcel")
    known |= {phrase(number): "tracking" for number in numbers if number and len(number) >= _SHORTEST_ID}
    # A customer's number may be a product's too, as their name may be a word of a title.
    own = tx.column(
        """SELECT concat_ws(' ', sku, supplier_sku, title, array_to_string(tags, ' ')) FROM products
           UNION SELECT name FROM suppliers UNION SELECT name FROM events"""
    )
    own_words = set(phrase(" ".join([*own, tx.store.name, _CALENDAR, _OPENERS])).split())
    return {each: detail for each, detail in known.items() if each not in own_words}


def _secrets(tx: Tx) -> list[str]:
    found = [value for name, value in os.environ.items() if _SECRET.search(name)]
    for service in services.every(tx):
        with suppress(Refusal):
            found += [str(value) for name, value in services.values(tx, service).items() if name != "model"]
    return found
