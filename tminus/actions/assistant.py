"""Asking the assistant, and reading conversations."""

import threading
import time
from dataclasses import dataclass

from tminus.app import App
from tminus.db import conversations, services, turns, usage
from tminus.db.conversations import Conversation, Entry
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain import words
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.views import ProposalView, get_proposal

LONGEST_QUESTION = 4000
MOST_ENTRIES = 200
_MOST_UNANSWERED = 5
_LONGEST_TITLE = 80
_BUSY = "The assistant has yet to answer earlier questions. Ask this one when it has."
_WAITING = threading.BoundedSemaphore(8)
"""Each waits in one of the threads that pages and approvals need too."""


@dataclass(frozen=True)
class Asked:
    conversation: str
    entry_id: int


@dataclass(frozen=True)
class Reply:
    conversation: str
    answer: str
    """The assistant's last words, in Markdown."""
    problem: str | None
    """Why it stopped short, if it did."""
    proposals: list[str]
    """Those that have appeared since the question."""
    entries: list[Entry]


@dataclass(frozen=True)
class Transcript:
    conversation: Conversation
    entries: list[Entry]
    proposals: dict[str, ProposalView]
    """Without their lines."""


def put_question(app: App, who: Visitor, text: str, conversation_id: str | None = None) -> Asked:
    """Stores it. The answer comes from `await_reply`, or else from a worker."""
    from tminus.assistant.steps import refuse_past_daily_caps
    from tminus.assistant.turn import NO_MODEL

    who.must("propose")
    if len(text) > LONGEST_QUESTION or not (text := words.plain(text)):
        raise Refusal(f"Write a question of 1 to {LONGEST_QUESTION:,} characters.")
    with app.db.write(who.store_id) as tx:
        if not services.has_model(tx):
            raise Refusal(NO_MODEL)
        if tx.store.copy_of:
            raise Refusal("This is a rehearsal's copy. Ask in the store itself.")
        if len(conversations.due(tx)) >= _MOST_UNANSWERED and conversation_id is None:
            raise Conflict(_BUSY)
        refuse_past_daily_caps(tx, usage.on_day(tx, "assistant", app.db.clock()))
        if conversation_id is None:
            line = words.one_line(text)
            title = line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
            conversation_id = conversations.begin(tx, title, who.person)
        conversations.set_due(tx, conversation_id, tx.now, who.person)
        conversations.get(tx, conversation_id, who)
        if sum(entry.kind == "question" for entry in conversations.untold(tx, conversation_id)) >= _MOST_UNANSWERED:
            raise Conflict(_BUSY)
        return Asked(conversation_id, conversations.add(tx, conversation_id, "question", text, {"by": who.person}))


def start_answering(app: App, store_id: int, conversation_id: str) -> None:
    """Sooner than a worker's next look. If it cannot, a worker does."""
    from tminus.assistant.turn import take_turn

    take_turn(app, store_id, conversation_id)


def await_reply(app: App, store_id: int, asked: Asked) -> Reply:
    """Takes the turn, or waits for the process that has."""
    from tminus.assistant.turn import take_turn

    while not app.stopping.is_set():
        with app.db.read(store_id) as tx:
            waiting = [entry.id for entry in conversations.untold(tx, asked.conversation)]
        if asked.entry_id not in waiting:
            break
        if not take_turn(app, store_id, asked.conversation):
            time.sleep(0.1)
    with app.db.read(store_id) as tx:
        since = conversations.entries(tx, asked.conversation, MOST_ENTRIES, after=asked.entry_id)
    last = {entry.kind: entry.text for entry in since}
    shown = [entry.proposal_id for entry in since if entry.proposal_id]
    return Reply(asked.conversation, last.get("answer", ""), last.get("problem"), shown, since)


def ask(app: App, who: Visitor, text: str, conversation_id: str | None = None) -> Reply:
    if not _WAITING.acquire(blocking=False):
        raise Conflict(_BUSY)
    try:
        return await_reply(app, who.store_id, put_question(app, who, text, conversation_id))
    finally:
        _WAITING.release()


def read_conversation(
    tx: Tx, who: Visitor, conversation_id: str, most: int = MOST_ENTRIES, after: int = 0, before: int | None = None
) -> Transcript:
    # Read first, so that one which is not busy has all its entries.
    conversation = conversations.get(tx, conversation_id, who)
    entries = conversations.entries(tx, conversation_id, most, after, before)
    shown = {entry.proposal_id: get_proposal(tx, entry.proposal_id, most=0) for entry in entries if entry.proposal_id}
    return Transcript(conversation, entries, shown)


def delete_conversation(app: App, who: Visitor, conversation_id: str) -> None:
    who.must("decide")
    with app.db.read(who.store_id) as tx:
        number = conversations.get(tx, conversation_id, who).number
    with app.db.holding(Lock.CONVERSATION, number) as conn:
        if conn is None:
            raise Conflict("The assistant is answering in it. Delete it when that is done.")
        with app.db.begin(conn, who.store_id) as tx:
            conversations.delete(tx, conversation_id)
            turns.forget_run(tx, conversation_id)
