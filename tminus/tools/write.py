"""What a write tool declares. Only the gate calls `apply`, and only with an approved proposal."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Generic, TypeVar

from tminus.db import events, proposals
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.proposal import Change, Draft, Preview, Proposal
from tminus.domain.questions import Copy, Question
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.wishes import Wishes
from tminus.tools.columns import Columns

C = TypeVar("C", bound=Change[Any])


class NothingToPropose(Refusal):
    pass


@dataclass(frozen=True)
class Again:
    """How a new draft is to differ from the old one, apart from starting from today's data."""

    wishes: Wishes
    draft_number: int
    only: Collection[int] | None = None
    """The products to draft, if not all."""
    copy: Copy | None = None


class WriteTool(ABC, Generic[C]):
    name: ClassVar[str]
    kind: ClassVar[str]
    """What its proposals are called."""
    step: ClassVar[str | None] = None
    """Where they show on an event's timeline."""
    columns: ClassVar[Columns] = Columns()
    needs_lines: ClassVar[bool] = True
    wishable: ClassVar[frozenset[str]] = frozenset()
    """The fields of `Wishes` that it can follow."""
    arguments: type[C]

    @abstractmethod
    def preview(self, tx: Tx, change: C) -> Preview: ...

    @abstractmethod
    def check(self, tx: Tx, change: C) -> None:
        """Refuses a change that breaks a limit. Called when it is drafted, edited and applied."""

    @abstractmethod
    def apply(self, tx: Tx, proposal: Proposal, change: C) -> str:
        """Writes rows and sends nothing. Returns what it did, for the audit log."""

    def inverse(self, tx: Tx, proposal: Proposal, change: C) -> tuple["WriteTool[Any]", Change[Any]]:
        """The write that would undo this one, from the way things stand now."""
        raise Refusal("This cannot be undone. Change it again instead.")

    def edit(self, tx: Tx, change: C, edits: Mapping[str, str]) -> C:
        raise Refusal("This proposal cannot be edited. Approve or reject it.")

    def outdated(self, tx: Tx, change: C) -> set[int]:
        """The products whose lines no longer start from what is true."""
        return set()

    def draft_again(self, tx: Tx, proposal: Proposal, again: Again) -> Draft[C]:
        raise NothingToPropose("It is not drafted again.")

    def heeds(self, tx: Tx, proposal: Proposal, wishes: Wishes) -> bool:
        """Whether these wishes would make a different draft."""
        return False

    def question(self, tx: Tx, proposal: Proposal, note: str) -> Question | None:
        """What to ask the model about a rejection's note."""
        return None

    def terms(self, proposal: Proposal) -> C:
        return self.arguments.model_validate(proposal.terms)

    def change(self, tx: Tx, proposal: Proposal) -> C:
        lines = proposals.lines(tx, proposal) if proposal.line_count else []
        return self.arguments.model_validate({**proposal.terms, "lines": lines})

    def again(self, proposal: Proposal, only: Collection[int] | None = None, more: Wishes | None = None) -> Again:
        """With all that was wished of this proposal and of those before it."""
        terms = self.terms(proposal)
        wishes = terms.wishes.then(proposal.wishes or Wishes()).then(more or Wishes())
        return Again(
            Wishes(**wishes.model_dump(include=set(self.wishable))),
            terms.draft_number + (proposal.status == "rejected"),
            only,
        )

    def about(self, proposal: Proposal) -> About:
        return About(proposal.event_id, self.step, proposal.id)


def refuse_other_days(tx: Tx, event_id: str, first_day: date, last_day: date) -> None:
    """Moving an event withdraws its open proposals, but not one that an agent is drafting at that moment."""
    event = events.get(tx, event_id)
    if (event.status, event.first_day, event.last_day) != ("planned", first_day, last_day):
        raise Conflict(f"{event.name} has changed since this was drafted. Ask again.")


def event_of(tx: Tx, proposal: Proposal) -> Event:
    """For drafting again, which is of no use once the event is over or has changed."""
    event = events.get(tx, proposal.event_id or "")
    if event.status == "cancelled" or tx.now >= event.ends_at(tx.store):
        raise Conflict(f"{event.name} is {'cancelled' if event.status == 'cancelled' else 'over'}.")
    if event.revision != proposal.event_revision:
        raise Conflict(f"{event.name} has changed since, and its chain asks again by itself.")
    return event
