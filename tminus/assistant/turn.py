"""One turn of a conversation: from what is new in it to the assistant's answer.

The thread never parks on a decision, since a new message would destroy the interrupt. A write waits in a run of its
own, and its decision makes the conversation due again. A turn that a crash cut short is due still.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from tminus.app import App
from tminus.assistant import memory, news, prompt
from tminus.assistant.outside import as_agent_tools
from tminus.assistant.steps import Steps
from tminus.assistant.tool import Call
from tminus.assistant.toolbox import Toolbox
from tminus.connectors.model import chat_model
from tminus.db import conversations, outside_tools, services
from tminus.db.conversations import Entry
from tminus.db.database import Lock
from tminus.db.runs import thread_of
from tminus.domain.refusal import Refusal
from tminus.tracing.turns import Of, turn

log = logging.getLogger(__name__)

NO_MODEL = (
    "The assistant needs a language model. Enter one under Set-up, or set TMINUS_MODEL, OPENAI_BASE_URL and "
    "OPENAI_API_KEY. Everything else works without one."
)
_TURNS = threading.BoundedSemaphore(4)
"""Each holds a connection for as long as the model takes, and approvals need some too."""


def take_turn(app: App, store_id: int, conversation_id: str) -> bool:
    """False if there was nothing to answer, or it is being answered elsewhere."""
    with _alone(app, store_id, conversation_id) as conn:
        if conn is None:
            return False
        with app.db.write(store_id) as tx:
            if conversation_id not in conversations.due(tx):
                return False
            news.add_news(tx, conversation_id)
            heard = [entry for entry in conversations.untold(tx, conversation_id) if not entry.proposal_id]
            about = conversations.get(tx, conversation_id)
        told = [{"kind": each.kind, "text": each.text, "details": each.details} for each in heard]
        said = {"heard": told, "by": about.person}
        problem = None
        try:
            with turn(app, store_id, Of("assistant", conversation_id, about.title), "answer", said):
                _answer(app, conn, store_id, conversation_id, heard)
        except Refusal as refusal:
            problem = str(refusal)
        except psycopg.OperationalError:
            raise
        except Exception:
            log.exception("A turn of conversation %s failed", conversation_id)
            problem = "The assistant failed at this. Its log has the cause. Nothing was changed."
        with app.db.write(store_id) as tx:
            conversations.hold(tx, conversation_id)
            conversations.mark_told(tx, conversation_id, [entry.id for entry in heard])
            if problem:
                conversations.add(tx, conversation_id, "problem", problem)
            asked = any(not entry.proposal_id for entry in conversations.untold(tx, conversation_id))
            decided = any(each.status in ("approved", "rejected") for _, each in news.settled(tx, conversation_id))
            conversations.set_due(tx, conversation_id, tx.now if asked or decided else None)
    return True


@contextmanager
def _alone(app: App, store_id: int, conversation_id: str) -> Iterator[psycopg.Connection[Any] | None]:
    with app.db.read(store_id) as tx:
        found = conversations.find(tx, conversation_id)
    if found is None or not _TURNS.acquire(blocking=False):
        yield None
        return
    try:
        with app.db.holding(Lock.CONVERSATION, found.number) as conn:
            yield conn
    finally:
        _TURNS.release()


def _answer(app: App, conn: psycopg.Connection[Any], store_id: int, conversation_id: str, heard: list[Entry]) -> None:
    with app.db.read(store_id) as tx:
        if not services.has_model(tx):
            raise Refusal(NO_MODEL)
        chosen, system, settings = services.model(tx), prompt.instructions(tx), tx.store.settings
        call = Call(
            app, store_id, f"the assistant, for {conversations.get(tx, conversation_id).person}", conversation_id
        )
        toolbox = Toolbox(as_agent_tools(outside_tools.every(tx)), app.config.search_by_meaning)
        steps = Steps(call, conversation_id, toolbox, chosen, settings)
    thread = thread_of(tx, conversation_id)
    # One call at a time, so that two writes asked for together reach the inbox in that order.
    config: RunnableConfig = {"configurable": {"thread_id": thread}, "max_concurrency": 1}
    with app.db.session(conn, tx):
        saver = PostgresSaver(conn)
        agent = create_agent(chat_model(chosen), system_prompt=system, middleware=[steps], checkpointer=saver)
        try:
            if "tools" in agent.get_state(config).next:
                agent.invoke(None, config, durability="sync", interrupt_before=["model"])
            known = agent.get_state(config).values.get("messages", [])
            ids = {message.id for message in known}
            new = [message for message in map(_message, heard) if message.id not in ids]
            if new or (heard and known[-1].type != "ai"):
                kept = memory.fit([*known, *new], settings.assistant_context) or new
                given: Any = {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *kept]}
                agent.invoke(given, config, durability="sync")
        finally:
            saver.prune([thread])


def _message(entry: Entry) -> HumanMessage:
    text = prompt.NEWS.format(text=entry.text, more=entry.details["more"]) if entry.kind == "news" else entry.text
    return HumanMessage(text, id=f"e{entry.id}")
