"""Tools' arguments: the kinds that several share, their schemas, and what a caller is told when they do not fit."""

import inspect
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, create_model

from tminus.domain import words
from tminus.domain.orders import LARGEST_QUANTITY
from tminus.domain.refusal import Refusal
from tminus.domain.store import YEARS

Text = Annotated[str, Field(max_length=200), AfterValidator(words.one_line)]
Day = Annotated[date, Field(ge=date(YEARS[0], 1, 1), le=date(YEARS[-1], 1, 1), description="YYYY-MM-DD")]
Number = Annotated[Decimal, Field(ge=0, lt=10**9, decimal_places=6), WithJsonSchema({"type": "number"})]
Percent = Annotated[Number, Field(description="Percent off: 20 is a fifth")]
Skip = Annotated[int, Field(ge=0, le=10**7, description="Rows to skip, for the next page")]
Search = Annotated[Text, Field(description="Words of a title or tag, or a SKU")]
Sku = Annotated[Text, Field(description="From search_products")]
Skus = Annotated[tuple[Text, ...], Field(max_length=200)]
EventId = Annotated[Text, Field(description="From list_events")]
ProposalId = Annotated[Text, Field(description="From list_proposals")]
OrderNumber = Annotated[Text, Field(description="From list_purchase_orders, such as PO-0001")]
MailId = Annotated[int, Field(ge=0, lt=2**62, description="From list_mail")]
Units = Annotated[
    dict[Text, Annotated[int, Field(ge=0, le=LARGEST_QUANTITY)]],
    Field(max_length=500, description='Units by SKU, such as {"MUG-01": 24}'),
]

_UNSAID = {"title", "maxLength", "minimum", "maximum", "exclusiveMaximum", "propertyNames", "format"}
"""Checked all the same. They cost tokens in every prompt, and no sensible call comes near them."""


def form_of(function: Callable[..., object]) -> type[BaseModel]:
    """Of its parameters after the first."""
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in list(inspect.signature(function).parameters.values())[1:]
    }
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)


def schema_of(form: type[BaseModel]) -> dict[str, Any]:
    def slim(part: dict[str, Any]) -> dict[str, Any]:
        # An argument that may be null may simply be left out.
        part = part.pop("anyOf", [{}])[0] | part
        return {
            key: slim(value) if isinstance(value, dict) else value
            for key, value in part.items()
            if key not in _UNSAID and (key != "default" or value)
        }

    whole = form.model_json_schema()
    properties = {name: slim(part) for name, part in whole["properties"].items()}
    return {"type": "object", "properties": properties, "required": whole.get("required", [])}


class Misfit(Refusal):
    """The caller is shown the schema too."""


def read_arguments(form: type[BaseModel], given: Mapping[str, object]) -> dict[str, Any]:
    """Models write null or "" for what they mean to leave out."""
    try:
        return dict(form.model_validate({name: value for name, value in given.items() if value not in (None, "")}))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))[:60]}: {each['msg']}." for each in error.errors()[:5])
        raise Misfit(" ".join(faults)) from None
