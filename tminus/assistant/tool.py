"""Declaring an agent's tool. One either reads, where nothing can be written, or proposes through the gate."""

import hashlib
import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol

from tminus.app import App
from tminus.assistant.arguments import form_of, read_arguments, schema_of
from tminus.assistant.found import Found, Result, bounded
from tminus.db import conversations, proposals
from tminus.db.database import Lock, Tx
from tminus.domain.proposal import Draft
from tminus.domain.refusal import Refusal
from tminus.graphs.deadlines import fresh_deadline
from tminus.graphs.resume import start_write
from tminus.tools.write import WriteTool

P = ParamSpec("P")
FULL_INBOX = 100
_EXAMPLES = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Call:
    app: App
    store_id: int
    by: str
    conversation_id: str | None = None
    key: str | None = None
    """The same for a call that is made again after a crash."""


@dataclass(frozen=True)
class AgentTool:
    name: str
    description: str
    schema: dict[str, Any]
    proposes: bool
    run: Callable[[Call, Mapping[str, object]], Result]
    examples: tuple[str, ...]
    """For the search: what it is for, and then requests that it answers."""
    also: str = ""
    """Other words by which it is searched for."""
    looks_up: bool = False
    """For the search alone: it seems to answer questions. For another service's tool that is a guess from its name."""
    service: str = ""
    """Whose it is, if it is not ours."""
    personal: bool = False
    """It shows customers' own data, which is not for those who may only read."""


class Start(Protocol):
    """Stores a proposal in a run of its own, and returns its id."""

    def __call__(self, *, by: str) -> str: ...


def ask_for(
    tx: Tx, tool: WriteTool[Any], draft: Draft[Any], event_id: str | None = None, decide_by: datetime | None = None
) -> Start:
    return partial(start_write, tx, tool, draft, decide_by or fresh_deadline(tx, event_id), event_id)


def declare(
    function: Callable[..., object], also: str, run: Callable[[Call, dict[str, Any]], Result], proposes: bool = False
) -> AgentTool:
    """The docstring's first paragraph says when to use it, and the second when not."""
    form = form_of(function)
    purpose, not_for = (" ".join(part.split()) for part in (inspect.getdoc(function) or "").split("\n\n"))
    return AgentTool(
        function.__name__,
        f"{purpose} {not_for}",
        schema_of(form),
        proposes,
        lambda call, given: run(call, read_arguments(form, given)),
        (purpose, *_EXAMPLES[function.__name__]),
        also,
        looks_up=not proposes,
    )


def reads(also: str, personal: bool = False) -> Callable[[Callable[Concatenate[Tx, P], Found]], AgentTool]:
    def run(function: Callable[..., Found], call: Call, arguments: dict[str, Any]) -> Result:
        with call.app.db.read(call.store_id) as tx:
            return bounded(function(tx, **arguments), tx.store.zone, arguments.get("skip"))

    return lambda function: replace(declare(function, also, partial(run, function)), personal=personal)


def proposes(also: str) -> Callable[[Callable[Concatenate[Tx, P], Start]], AgentTool]:
    def run(function: Callable[..., Start], call: Call, arguments: dict[str, Any]) -> Result:
        return propose_once(call, (function.__name__, arguments), lambda tx: function(tx, **arguments))

    return lambda function: declare(function, also, partial(run, function), proposes=True)


def propose_once(call: Call, request: object, draft: Callable[[Tx], Start]) -> Result:
    """A call that is repeated, or a request that waits already, gets the proposal that there is."""
    digest = hashlib.sha256(repr(request).encode()).hexdigest()
    with call.app.db.write(call.store_id) as tx:
        earlier = partial(conversations.proposal_for, tx, call.key, digest)
        if (proposal_id := earlier()) is None:
            if proposals.count_open(tx) >= FULL_INBOX:
                raise Refusal(f"{FULL_INBOX} proposals wait already. Ask the merchant to decide some first.")
            # Drafting may take seconds, so approvals are held up only for the storing.
            start = draft(tx)
            tx.lock(Lock.WRITES)
            proposal_id = earlier() or start(by=call.by)
        conversations.note_proposal(tx, proposal_id, call.conversation_id, call.key, digest)
        made = proposals.get(tx, proposal_id)
    preview = made.preview
    facts = {"status": made.status, "decide_by": made.decide_by} | {
        name: value for name, value in [(preview.worth_label, preview.worth)] if value
    }
    notes = ["Nothing has changed yet: only the merchant can approve it."] * (made.status == "open")
    found = Found(f"Proposed: {preview.title}. {preview.summary}", facts=facts, notes=notes + preview.warnings)
    return bounded(found, tx.store.zone) | {"proposal_id": proposal_id}
