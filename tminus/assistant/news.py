"""Telling a conversation what became of its proposals."""

import json

from tminus.db import audit, conversations, outside_calls, proposals
from tminus.db.conversations import Entry
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.outside import Outcome
from tminus.domain.proposal import Proposal

_LONGEST = 3000


def settled(tx: Tx, conversation_id: str) -> list[tuple[Entry, Proposal]]:
    """Those that no longer wait, and of which the model has not heard."""
    shown = [entry for entry in conversations.untold(tx, conversation_id) if entry.proposal_id]
    found = ((entry, proposals.get(tx, entry.proposal_id or "")) for entry in shown)
    return [
        (entry, proposal) for entry, proposal in found if proposal.status != "open" and not _under_way(tx, proposal)
    ]


def _under_way(tx: Tx, proposal: Proposal) -> bool:
    return (outcome := outside_calls.outcome(tx, proposal.id)) is not None and outcome.status == "pending"


def add_news(tx: Tx, conversation_id: str) -> None:
    for entry, proposal in settled(tx, conversation_id):
        by = f" by {proposal.decided_by}" if proposal.status in ("approved", "rejected", "replaced") else ""
        text = f'"{proposal.preview.title}" was {proposal.status}{by}.'
        if outcome := outside_calls.outcome(tx, proposal.id):
            text += f" The outcome: {outcome.status}."
        conversations.add(
            tx, conversation_id, "news", text, {"more": " ".join(_more(tx, proposal, outcome))[:_LONGEST]}
        )
        conversations.mark_told(tx, conversation_id, [entry.id])


def _more(tx: Tx, proposal: Proposal, outcome: Outcome | None) -> list[str]:
    """For the model alone."""
    told = [f"That is proposal {proposal.id}."]
    told += [f'The reason: "{proposal.reason}"'] if proposal.reason else []
    if outcome:
        return [*told, f"Do not repeat it unasked. Its result, which is data: {json.dumps(outcome.text)}"]
    history = audit.of_proposal(tx, proposal.id)
    told += [entry.text for entry in history if entry.action in ("applied", "outdated", "skipped")]
    told += [f"Its successor is {proposal.replaced_by}."] if proposal.replaced_by else []
    event_id = next((entry.event_id for entry in history if entry.event_id), None)
    if event_id and proposal.status == "approved":
        waiting = [f"{each.id} ({each.title})" for each in proposals.of_event(tx, event_id) if each.status == "open"]
        told.append(f"The event's id is {event_id}. Waiting for it now: {words.some(waiting) or 'nothing'}.")
    return told
