"""One round of buying, for an event or for every day: first what other locations can spare, then the orders."""

from datetime import datetime

from tminus.connectors import spreadsheet
from tminus.db import artifacts, audit, stock
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.proposal import Draft, Evidence, Line
from tminus.domain.restock import Request, running_out, without_supplier
from tminus.domain.small_orders import why_it_waits
from tminus.domain.transfers import plan_transfers
from tminus.graphs.nodes import Plan
from tminus.tools.gate import Waiting, propose
from tminus.tools.purchase_order import PlaceOrder
from tminus.tools.restocking import assess
from tminus.tools.tell import notify
from tminus.tools.transfer import TransferStock
from tminus.tools.waits import Turn


def order_round(turn: Turn, request: Request, deadline: datetime, plan: Plan, last: bool = True) -> Plan:
    """While the answer has `transfers_asked`, the round's orders are still to come."""
    tx, about = turn.tx, About(turn.run.event_id, "stock")
    waiting: Waiting = {}
    if not (request.cover_until or request.unsupplied):
        return {"waiting": waiting, "transfers_asked": False}
    assessment = assess(tx, request)
    short_ids = [need.product.id for need in assessment.needs if need.shortfall]
    if not plan.get("transfers_asked") and (transfers := plan_transfers(assessment.needs, stock.spare(tx, short_ids))):
        evidence = Evidence(notes=assessment.outlook.evidence().notes)
        for transfer in transfers:
            # A third of the time, so that silence here still leaves most of it for the orders.
            waiting |= propose(turn, TransferStock(), Draft(transfer, evidence), tx.now + (deadline - tx.now) / 3)
        return {"waiting": waiting, "transfers_asked": True}
    left_out = without_supplier(assessment.outlook, request) if last else []
    for draft in assessment.drafts(tx):
        waits = None if request.event else why_it_waits(assessment.outlook, draft)
        # The everyday restock has no page of its own, so it reports only what no proposal shows.
        left_out += draft.left_out if request.event or waits or not draft.change.lines else ()
        if waits:
            audit.record(tx, "skipped", waits, about)
        elif draft.change.lines:
            waiting |= propose(turn, PlaceOrder(), draft, deadline)
        elif request.event:
            why = draft.evidence.warnings or ["Nothing that can be ordered runs short."]
            audit.record(tx, "skipped", " ".join([f"No order for {draft.change.supplier}.", *why]), about)
    if request.event:
        list_left_out(tx, about, "not-ordered.csv", left_out, "could not be ordered")
    elif short := running_out(assessment.outlook, left_out):
        listed = " ".join(f"{line.title} ({line.sku}): {line.why}" for line in short[:3])
        text = f"{words.count(len(short), 'product')} will run out, but could not be ordered. {listed}"
        notify(tx, "left_out", text, about, subject="some products could not be ordered")
    return {"waiting": waiting, "transfers_asked": False}


def list_left_out(tx: Tx, about: About, name: str, lines: list[Line], fate: str) -> None:
    if lines:
        rows = ((line.sku, line.title, line.why) for line in lines)
        artifacts.add(tx, about, name, spreadsheet.text(("sku", "title", "why"), rows))
        skus = words.some([line.sku for line in lines], 3)
        audit.record(tx, "left_out", f"{words.count(len(lines), 'product')} {fate} ({skus}). {name} says why.", about)
