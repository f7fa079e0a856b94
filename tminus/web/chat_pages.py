"""Conversations with the assistant."""

from typing import Literal

from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import JSONResponse, Response

from tminus.actions import assistant, decisions
from tminus.db import conversations, proposals, services, usage
from tminus.db.database import Tx
from tminus.tools.approvers import hindrance
from tminus.web import cards
from tminus.web.access import Visit, needs
from tminus.web.forms import Before, Skip, Text
from tminus.web.prose import prose
from tminus.web.render import PAGE, done, fragment, page

router = APIRouter(prefix="/ask")

ENTRIES = 60


@router.get("")
@needs("propose")
def start(visit: Visit, skip: Skip = 0) -> Response:
    with visit.read() as tx:
        found, used = (
            conversations.latest(tx, visit.who, skip, PAGE + 1),
            usage.on_day(tx, "assistant", visit.app.db.clock()),
        )
        return page(visit, tx, "ask", conversations=found, skip=skip, has_model=services.has_model(tx), used=used)


@router.post("")
@needs("propose")
def put_question(visit: Visit, afterwards: BackgroundTasks, text: Text = "", conversation: Text = "") -> Response:
    asked = assistant.put_question(visit.app, visit.who, text, conversation or None)
    afterwards.add_task(assistant.start_answering, visit.app, visit.who.store_id, asked.conversation)
    return done(visit.request, f"/ask/{asked.conversation}")


def _shown(visit: Visit, tx: Tx, conversation_id: str, before: int | None = None) -> dict[str, object]:
    chat = assistant.read_conversation(tx, visit.who, conversation_id, ENTRIES, before=before)
    waiting = (each.id for each in chat.proposals.values() if each.status == "open" and visit.who.may("decide"))
    why_not = {key: hindrance(tx, visit.who, proposals.get(tx, key)) for key in waiting}
    return {
        "chat": chat,
        "why_not": why_not,
        "prose": prose,
        "cell": cards.cell,
        "looks_of": cards.looks,
        "has_earlier": len(chat.entries) == ENTRIES,
    }


@router.get("/{conversation_id}")
@needs("propose")
def conversation(visit: Visit, conversation_id: str, before: Before = None) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "chat", **_shown(visit, tx, conversation_id, before), before=before)


@router.get("/{conversation_id}/latest")
@needs("propose")
def latest(visit: Visit, conversation_id: str, version: str = "") -> Response:
    """Polled, so that any process can show a turn that another is taking, across a restart too."""
    with visit.read() as tx:
        now = conversations.get(tx, conversation_id, visit.who)
        current = conversations.version(tx, now.id)
        html = None if version == current else fragment(visit, tx, "chat_entries", **_shown(visit, tx, now.id))
    return JSONResponse({"version": current, "entries": html, "draft": prose(now.draft), "busy": now.busy})


@router.post("/{conversation_id}/proposals/{proposal_id}/{verdict}")
@needs("decide")
def decide(
    visit: Visit,
    afterwards: BackgroundTasks,
    conversation_id: str,
    proposal_id: str,
    verdict: Literal["approve", "reject"],
    reason: Text = "",
) -> Response:
    with visit.read() as tx:
        conversations.get(tx, conversation_id, visit.who)
    decided = decisions.decide(visit.app, visit.who, proposal_id, verdict, reason)
    afterwards.add_task(assistant.start_answering, visit.app, visit.who.store_id, conversation_id)
    return done(visit.request, f"/ask/{conversation_id}", decided.outcome if decided.status == "open" else "")


@router.post("/{conversation_id}/delete")
@needs("decide")
def delete(visit: Visit, conversation_id: str) -> Response:
    assistant.delete_conversation(visit.app, visit.who, conversation_id)
    return done(visit.request, "/ask", "The conversation is deleted. Its proposals stay.")
