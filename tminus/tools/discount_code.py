"""The write tool that gives an event a discount code, which stacks on its sale prices."""

import math
import re
from decimal import Decimal

from tminus.db import catalogue, events, sales, services
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event, read_discount
from tminus.domain.campaign import Code
from tminus.domain.prices import Floors
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.write import WriteTool


class CodeChange(Change[Line]):
    event_id: str
    code: Code | None


def read_code(event_id: str, code: str, percent: str) -> CodeChange:
    return CodeChange(event_id=event_id, code=Code(code=code.strip().upper(), percent=read_discount(percent)))


def check_room(tx: Tx, event: Event, code: Code) -> None:
    """On every approved price during the event, other events' too."""
    prices = sales.approved_prices(tx, event.starts_at(tx.store), event.ends_at(tx.store))
    floors, room = Floors(tx.store), []
    for product in catalogue.by_id(tx, prices).values():
        floor = floors.of(product.price or Decimal(0), product.cost)
        room.append((100 - 100 * floor.price / prices[product.id].after, product.sku, floor.limit))
    if room and min(room)[0] < code.percent:
        most, sku, limit = min(room)
        raise Refusal(
            f"On top of the approved price of {sku}, the code's {words.percent(code.percent)} breaks {limit}. "
            f"The most allowed is {max(math.floor(most), 0)}%. For more, undo the prices and draft them again."
        )


class SetDiscountCode(WriteTool[CodeChange]):
    name = "set_discount_code"
    kind = "discount_code"
    step = "pricing"
    arguments = CodeChange

    def preview(self, tx: Tx, change: CodeChange) -> Preview:
        event = events.get(tx, change.event_id)
        if change.code is None:
            return Preview(title=f"Remove the code of {event.name}", summary="Prices are no longer planned around it.")
        summary = f"{words.percent(change.code.percent)} more off sale prices, {event.dates}."
        return Preview(title=f"Add the code {change.code.code}", summary=summary)

    def check(self, tx: Tx, change: CodeChange) -> None:
        event, code = events.get(tx, change.event_id), change.code
        if event.status != "planned" or event.last_day < tx.today:
            raise Conflict(f"{event.name} is not on the calendar any more.")
        if code is None:
            return
        if not (re.fullmatch(r"[A-Z0-9_-]{3,30}", code.code) and code.percent):
            raise Refusal("A code has 3 to 30 letters, digits or dashes, and takes at least 1% off.")
        if code.percent > (deepest := tx.store.settings.deepest_discount):
            raise Refusal(f"That breaks your deepest discount. The most allowed is {words.percent(deepest)}.")
        for other in events.planned(tx, tx.today):
            if other.id != event.id and (taken := sales.code_of(tx, other.id)) and taken.code == code.code:
                raise Conflict(f"{other.name} has the code {code.code} already. Choose another.")
        check_room(tx, event, code)

    def apply(self, tx: Tx, proposal: Proposal, change: CodeChange) -> str:
        sales.set_code(tx, change.event_id, proposal.id, change.code)
        if change.code is None:
            return "Removed the discount code."
        where = (
            "It goes to your platform when the sale starts."
            if services.find(tx, "platform")
            else "Set it up in your till or shop too."
        )
        return f"Added the code {change.code.code}: {proposal.preview.summary} {where}"

    def inverse(self, tx: Tx, proposal: Proposal, change: CodeChange) -> tuple["SetDiscountCode", CodeChange]:
        if change.code is None or change.code != sales.code_of(tx, change.event_id):
            raise Conflict("That code is not the event's any more.")
        return self, CodeChange(event_id=change.event_id, code=None)
