"""One shape for everything that asks a person: the page, the CLI, the API and the audit log all show this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from tminus.domain.catalogue import Product, name_key
from tminus.domain.refusal import Refusal, did_you_mean
from tminus.domain.wishes import Wishes

Status = Literal["open", "approved", "rejected", "expired", "replaced", "withdrawn"]
Verdict = Literal["approve", "reject", "edit", "refresh"]
PLANNED_KINDS = ("purchase_order", "price_change", "campaign")
"""Those that a planner drafts, and can draft again."""
DROP = "drop"


class Line(BaseModel):
    """A product in a proposal. On its own, a product that was left out."""

    model_config = ConfigDict(frozen=True)

    product_id: int
    sku: str
    title: str
    why: str
    flag: str | None = None
    """What makes this line an exception, to be read first."""

    @classmethod
    def of(cls, product: Product, why: str, **values: object) -> Self:
        identity = {"product_id": product.id, "sku": product.sku, "title": product.title}
        return cls.model_validate({**identity, "why": why, **values})


L = TypeVar("L", bound=Line)


class Change(BaseModel, Generic[L]):
    """The exact values that an approval writes: a write tool's arguments."""

    model_config = ConfigDict(frozen=True)

    lines: Sequence[L] = ()
    wishes: Wishes = Wishes()
    """What the merchant asked for when rejecting earlier drafts."""
    draft_number: int = 1

    def with_lines(self, lines: Sequence[L]) -> Self:
        return self.model_copy(update={"lines": lines})

    def with_edits(self, edits: Mapping[str, str], set_value: Callable[[L, str], L | None]) -> Self:
        """Edits name a line by its SKU, or as `#product_id`. The value `drop` takes the line out."""
        named: dict[str, list[L]] = {}
        for line in self.lines:
            for name in (name_key(line.sku), f"#{line.product_id}"):
                named.setdefault(name, []).append(line)
        edited: dict[int, L | None] = {}
        for name, value in edits.items():
            line = self._only(name, named.get(name_key(name), []))
            edited[line.product_id] = None if value.strip().lower() == DROP else set_value(line, value.strip())
        return self.with_lines([new for old in self.lines if (new := edited.get(old.product_id, old))])

    def _only(self, name: str, found: list[L]) -> L:
        if not found:
            hint = did_you_mean(name, (line.sku for line in self.lines))
            raise Refusal(f'No line of this proposal has the SKU "{name}".{hint}')
        if len(found) > 1:
            choices = " or ".join(f"#{line.product_id} ({line.title})" for line in found)
            raise Refusal(f'Several lines have the SKU "{name}". Name one as {choices}.')
        return found[0]


class Suggestion(BaseModel):
    """An edit that the planner offers, and the merchant may take in one click."""

    text: str
    button: str
    edits: dict[str, str]


class Chart(BaseModel):
    """One product, by the week. `sold` leads up to today, and the others go on from it."""

    title: str
    today: date
    sold: list[int | None]
    expected: list[int]
    low: list[int]
    high: list[int]
    stock: list[int] | None
    """At the start of each week, with what is on order but without this proposal."""


class Figure(BaseModel):
    label: str
    without: str
    with_it: str


class Group(BaseModel):
    """Lines that share a flag, and are so many that one sentence tells of them. They do not count as exceptions."""

    flag: str
    count: int
    text: str


class Evidence(BaseModel):
    notes: list[str] = []
    """How the figures were reached, and what was assumed."""
    warnings: list[str] = []
    """What to know before approving."""
    suggestions: list[Suggestion] = []
    charts: list[Chart] = []


class Preview(BaseModel):
    """What a change amounts to. It follows from the change, so an edit gets a new one."""

    title: str
    summary: str
    worth: Decimal | None = None
    worth_label: str = ""
    waiting_costs: str = ""
    cannot_be_undone: str = ""
    figures: list[Figure] = []
    """Doing this beside doing nothing."""
    groups: list[Group] = []
    """Their lines follow the exceptions, in this order."""
    warnings: list[str] = []


C = TypeVar("C", bound=BaseModel)


@dataclass(frozen=True)
class Draft(Generic[C]):
    change: C
    evidence: Evidence = field(default_factory=Evidence)
    left_out: Sequence[Line] = ()
    useless_after: datetime | None = None
    """A deadline of its own, such as the last moment to order in time."""


class Proposal(BaseModel):
    """A stored proposal, without its lines."""

    id: str
    run_id: str
    event_id: str | None
    event: str | None
    event_revision: int | None
    kind: str
    status: Status
    preview: Preview
    evidence: Evidence
    terms: dict[str, object]
    """The change, apart from its lines."""
    line_count: int
    flagged_count: int
    left_out_count: int
    created_at: datetime
    decide_by: datetime
    replaces: str | None
    replaced_by: str | None
    undoes: str | None
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None
    wishes: Wishes | None
    """What its rejection asked of the next draft."""


class Decision(BaseModel):
    proposal_id: str
    verdict: Verdict
    by: str
    reason: str = ""
    wishes: Wishes = Wishes()
    edits: dict[str, str] = {}
