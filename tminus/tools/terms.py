"""The write tool that edits what T-Minus alone knows of products and suppliers: whom to buy from, and on what terms."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tminus.db import runs, terms
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.money import LARGEST_AMOUNT
from tminus.domain.orders import LARGEST_QUANTITY
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal, not_valid
from tminus.domain.settings import Address
from tminus.domain.store import read_currency
from tminus.tools.write import WriteTool

Amount = Annotated[Decimal, Field(ge=0, lt=LARGEST_AMOUNT, decimal_places=6)]
Price = Annotated[Decimal, Field(gt=0, lt=LARGEST_AMOUNT, decimal_places=6)]
Count = Annotated[int, Field(ge=1, le=LARGEST_QUANTITY)]
Name = Annotated[str, Field(max_length=200)]


class ProductTerms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    supplier: Name | None = None
    supplier_sku: Name | None = None
    cost: Price | None = None
    pack_size: Count = 1
    min_order_qty: Count = 1
    status: Literal["active", "discontinued"] = "active"


class SupplierTerms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    email: Address | None = None
    lead_time_days: Annotated[int, Field(ge=0, le=365)] | None = None
    min_order_value: Amount | None = None
    currency: Annotated[str, AfterValidator(read_currency)] | None = None
    exchange_rate: Price | None = None
    freight: Amount | None = None
    free_freight_over: Amount | None = None


class Edit(BaseModel):
    table: Literal["products", "suppliers"]
    ids: list[int]
    values: dict[str, str | None]


class TermsChange(Change[Line]):
    edits: list[Edit]
    was: list[str] = Field(default_factory=list)
    """What each row holds now, for a change that waits rather than being applied at once."""


def to_review(tx: Tx, edit: Edit) -> TermsChange:
    return TermsChange(edits=[edit], was=_was(tx, edit))


def _was(tx: Tx, edit: Edit) -> list[str]:
    return [
        f"{name} has "
        + ", ".join(f"{field} {'unknown' if value is None else value}" for field, value in values.items())
        for name, values in terms.current(tx, edit.table, edit.ids, list(edit.values))
    ]


def read_edit(table: Literal["products", "suppliers"], ids: list[int], typed: Mapping[str, str], of: str = "") -> Edit:
    """An empty value makes it unknown, or its default."""
    form = ProductTerms if table == "products" else SupplierTerms
    if unknown := set(typed) - set(form.model_fields):
        raise Refusal(f'"{min(unknown)}" cannot be edited. There is: {", ".join(form.model_fields)}.')
    given = {name: text for name, raw in typed.items() if (text := words.one_line(raw))}
    try:
        values = form.model_validate(given)
    except ValidationError as error:
        raise Refusal(f"{of}{': ' if of else ''}{not_valid(error, given)}") from None
    return Edit(
        table=table,
        ids=ids,
        values={name: None if value is None else str(value) for name, value in values if name in typed},
    )


class EditTerms(WriteTool[TermsChange]):
    name = "edit_terms"
    kind = "terms"
    arguments = TermsChange

    def preview(self, tx: Tx, change: TermsChange) -> Preview:
        table, ids = change.edits[0].table, sorted({key for edit in change.edits for key in edit.ids})
        names = list(terms.names(tx, table, ids[:5]).values()) + [""] * len(ids[5:])
        values = [f"{name} to {value or 'unknown'}" for edit in change.edits for name, value in edit.values.items()]
        return Preview(
            title=f"Edit {words.count(len(ids), table.removesuffix('s'))}",
            summary=f"Sets {words.some(values, 8)}"
            + (f". Now {'; '.join(change.was)}." if change.was else f", for {words.some(names)}."),
        )

    def check(self, tx: Tx, change: TermsChange) -> None:
        if not any(edit.ids and edit.values for edit in change.edits):
            raise Refusal("Nothing was changed. Choose some rows and give a value.")
        if change.was and change.was != (now := _was(tx, change.edits[0])):
            raise Conflict(f"This has changed since it was proposed: {'; '.join(now)}. Reject it, and ask again.")

    def apply(self, tx: Tx, proposal: Proposal, change: TermsChange) -> str:
        for edit in change.edits:
            terms.update(tx, edit.table, edit.ids, edit.values)
        terms.refuse_a_missing_rate(tx)
        runs.wake_all(tx)
        return f"{proposal.preview.title.replace('Edit', 'Edited')}."
