"""Commands for the assistant, and for other agents."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tminus.cli.session import Session, login_name, session, table
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from tminus.actions.assistant import Asked, Transcript

cli = typer.Typer()


@cli.command()
def ask(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
    go_on: Annotated[bool, typer.Option("--continue", "-c", help="Go on with the latest conversation.")] = False,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Go on with this one.")] = None,
) -> None:
    """Ask the assistant. It reads the store and proposes; you approve."""
    from tminus.actions import assistant
    from tminus.db import conversations

    own = session(context)
    if go_on and not conversation:
        with own.read() as tx:
            conversation = next((each.id for each in conversations.latest(tx, own.who, 0, 1)), None)
    asked = assistant.put_question(own.app, own.who, " ".join(text), conversation)
    with _watching(own, asked):
        reply = assistant.await_reply(own.app, own.store_id, asked)
    if own.as_json:
        own.show(reply)
    else:
        _print(_since(own, asked), skip="problem")
    if reply.problem:
        raise Refusal(reply.problem)


@cli.command("conversations")
def list_conversations(
    context: typer.Context,
    conversation: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete that one. Its proposals stay.")] = False,
) -> None:
    """List the conversations with the assistant, or show one."""
    from tminus.actions import assistant
    from tminus.db import conversations

    own = session(context)
    if delete:
        if not conversation:
            raise Refusal("Say which conversation to delete. `tminus conversations` lists them.")
        assistant.delete_conversation(own.app, own.who, conversation)
        return own.show({"deleted": conversation}, "Deleted.")
    with own.read() as tx:
        if conversation:
            chat = assistant.read_conversation(tx, own.who, conversation)
            return own.show(chat) if own.as_json else _print(chat)
        found = conversations.latest(tx, own.who, 0, 100)
        rows = [(each.id, tx.store.show_time(each.at), each.title) for each in found]
        return own.show(found, *(table(("Id", "Last", "About"), rows) if rows else ['None yet: tminus ask "…"']))


@cli.command()
def mcp(
    context: typer.Context,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer no tool that proposes, or looks up a customer.")
    ] = False,
) -> None:
    """Serve the store's tools over MCP on stdio. They read and propose, and none approves."""
    from tminus.assistant.mcp_server import serve_stdio
    from tminus.db.credentials import Visitor

    own = session(context)
    serve_stdio(own.app, Visitor(own.store_id, f"{login_name()} (MCP)", "read" if read_only else "propose"))


def _since(own: Session, asked: Asked) -> Transcript:
    from tminus.actions.assistant import read_conversation

    with own.read() as tx:
        return read_conversation(tx, own.who, asked.conversation, after=asked.entry_id)


@contextmanager
def _watching(own: Session, asked: Asked) -> Iterator[None]:
    """In a terminal, shows the tool at work and the end of the answer as it is written."""
    done = threading.Event()

    def watch() -> None:
        with own.progress("Thinking") as show:
            while sys.stderr.isatty() and not done.wait(0.1):
                chat = _since(own, asked)
                tools = [entry.text for entry in chat.entries if entry.kind == "tool"]
                show("\n".join(chat.conversation.draft.splitlines()[-12:] or tools[-1:] or ["Thinking"]))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _print(chat: Transcript, skip: str = "") -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    from tminus.domain import words

    for entry in (entry for entry in chat.entries if entry.kind != skip):
        result = entry.details.get("result", {})
        if entry.proposal_id:
            made = chat.proposals[entry.proposal_id]
            how = f"tminus show {made.id}, then approve or reject" if made.status == "open" else made.status
            print(f"Proposal {made.id}: {made.title}. {made.summary} ({how})")
        elif entry.kind == "tool":
            told = "" if "proposal_id" in result else result.get("error") or result.get("about", "")
            print(f"[{words.one_line(entry.text)}] {words.one_line(told)[:200]}")
        elif entry.kind == "answer" and sys.stdout.isatty():
            Console().print(Markdown(entry.text, hyperlinks=False))
        else:
            print(f"\n> {entry.text}" if entry.kind == "question" else entry.text)
        if entry.details.get("blind"):
            print("! The model said this without looking at your store.")
        if figures := entry.details.get("unchecked"):
            print(f"! The model's own figures, which no tool gave it: {words.some(figures, 8)}.")
