"""Rules as a person types them, in a form or a cell. They are stored as typed, and read by these."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tminus.domain import words
from tminus.domain.money import LARGEST_AMOUNT
from tminus.domain.refusal import Refusal, did_you_mean, not_valid


def listed(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    return tuple(dict.fromkeys(name for part in re.split("[,;|]", typed) if (name := part.strip().casefold())))


def number(typed: object) -> object:
    """Without a currency's sign, and with either mark for the decimals."""
    if not isinstance(typed, str):
        return typed
    text = "".join(char for char in typed if unicodedata.category(char) not in ("Sc", "Zs"))
    if re.fullmatch(r"[\d.]*,\d{1,2}", text):
        return text.replace(".", "").replace(",", ".")
    return text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d*)?", text) else text


def _whole(typed: object) -> object:
    grouped = isinstance(typed, str) and re.fullmatch(r"\d{1,3}([., ]\d{3})+", typed)
    return re.sub(r"\D", "", grouped[0]) if grouped else typed


def is_link(text: str) -> bool:
    return len(text) <= 1000 and re.fullmatch(r"https://[\w.-]+(:\d+)?([/?][!-~]*)?", text, re.ASCII) is not None


def _https(text: str) -> str:
    if not is_link(text):
        raise ValueError("it is not an address that starts with https://")
    return text


Names = Annotated[tuple[str, ...], BeforeValidator(listed), Field(max_length=200)]
Whole = Annotated[int, BeforeValidator(_whole)]
Money = Annotated[Decimal, Field(ge=0, lt=LARGEST_AMOUNT, decimal_places=3), BeforeValidator(number)]
Link = Annotated[str, AfterValidator(_https)]


class Typed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def read(cls, typed: Mapping[str, str]) -> Self:
        """An empty value stands for the default."""
        for name in typed.keys() - cls.model_fields.keys():
            raise Refusal(f'There is no "{words.one_line(name)[:60]}" to set.{did_you_mean(name, cls.model_fields)}')
        try:
            return cls.model_validate({name: text for name, text in typed.items() if text})
        except ValidationError as error:
            raise not_valid(error, typed) from None

    @classmethod
    def described(cls, typed: Mapping[str, str]) -> list[tuple[str, str, str]]:
        """Each field's name, its value as typed or else its default, and its meaning."""
        return [
            (name, typed.get(name) or (str(field.default) if isinstance(field.default, int | Decimal) else ""), meaning)
            for name, field in cls.model_fields.items()
            for meaning in [field.description or ""]
        ]


def tidied(typed: Mapping[str, str | None]) -> dict[str, str]:
    return {name: words.one_line(text or "") for name, text in typed.items()}
