"""What a write tool declares. Only the gate calls `apply`, and only with an approved proposal."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Generic, TypeVar

from tminus.db import proposals
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.proposal import Change, Draft, Preview, Proposal
from tminus.domain.refusal import Refusal

C = TypeVar("C", bound=Change[Any])


class NothingToPropose(Refusal):
    pass


class WriteTool(ABC, Generic[C]):
    name: ClassVar[str]
    kind: ClassVar[str]
    """What its proposals are called."""
    step: ClassVar[str | None] = None
    """Where they show on an event's timeline."""
    needs_lines: ClassVar[bool] = True
    arguments: type[C]

    @abstractmethod
    def preview(self, tx: Tx, change: C) -> Preview: ...

    @abstractmethod
    def check(self, tx: Tx, change: C) -> None:
        """Refuses a change that breaks a limit. Called when it is drafted, edited and applied."""

    @abstractmethod
    def apply(self, tx: Tx, proposal: Proposal, change: C) -> str:
        """Writes rows and sends nothing. Returns what it did, for the audit log."""

    def edit(self, tx: Tx, change: C, edits: Mapping[str, str]) -> C:
        raise Refusal("This proposal cannot be edited. Approve or reject it.")

    def outdated(self, tx: Tx, change: C) -> set[int]:
        """The products whose lines no longer start from what is true."""
        return set()

    def draft_again(self, tx: Tx, event: Event, proposal: Proposal, only: Collection[int] | None = None) -> Draft[C]:
        """From today's data. Raises `NothingToPropose` if that leaves nothing."""
        raise Refusal("This proposal cannot be drafted again.")

    def follows_reason(self, proposal: Proposal) -> bool:
        """Whether the reason for a rejection says how to do better."""
        return False

    def terms(self, proposal: Proposal) -> C:
        return self.arguments.model_validate(proposal.terms)

    def change(self, tx: Tx, proposal: Proposal) -> C:
        lines = proposals.lines(tx, proposal) if proposal.line_count else []
        return self.arguments.model_validate({**proposal.terms, "lines": lines})

    def about(self, proposal: Proposal) -> About:
        return About(proposal.event_id, self.step, proposal.id)
