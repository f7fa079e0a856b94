"""What a shopper's tool declares, and the kinds of argument that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tminus.domain import words
from tminus.domain.shopping.listing import Item
from tminus.domain.shopping.typed import Money
from tminus.storefront.trip import Trip

Json = dict[str, Any]
When = Literal["always", "blocked", "plan_valid", "plan_quoted", "cart_filled"]


def _no_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


Short = Annotated[str, Field(max_length=100), AfterValidator(words.one_line)]
Sentence = Annotated[str, Field(max_length=500), AfterValidator(words.one_line)]
ProductId = Annotated[str, Field(max_length=600, description="A product's id or SKU"), AfterValidator(words.one_line)]
Quantity = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(_no_flag)]
QuantityOrNone = Annotated[int, Field(ge=0, le=10_000, description="0 takes it out"), BeforeValidator(_no_flag)]
Budget = Annotated[Money | None, Field(description="In whole currency units. It can only narrow the shopper's own")]


class Arguments(BaseModel):
    """An unknown argument is refused: an agent must not believe that it was heeded."""

    model_config = ConfigDict(extra="forbid")

    cart_id: Short | None = Field(None, description="Only for a client that keeps no session")

    def cart_named(self, trip: Trip) -> str | None:
        return self.cart_id

    def about(self, trip: Trip) -> Iterable[Item | None]:
        """The items whose stock the call will need, so that a round can read that of all its calls at once."""
        return ()


@dataclass(frozen=True)
class Outcome:
    result: Json
    text: str
    """For the shopper's timeline."""
    reason: str | None = None
    products: Sequence[int] = ()
    query: str | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Trip, Any], Outcome]
    when: When = "always"
    writes: bool = False
    alone: bool = False
    """Whether it may wait for the rest of the store, and so must not keep other shoppers waiting with it."""
    ucp: Literal["catalog", "resource"] | None = None
    """Which of UCP's two shapes its refusal has."""
    remote_only: bool = False
    flag: str | None = None
    """The key of its result that says whether it worked."""
    fetch: Callable[[Trip, Any], Callable[[], object]] | None = None
    """Work with connections of its own, done between two transactions. `run` finds it in `trip.fetched`."""

    @cached_property
    def described(self) -> Json:
        """As MCP and WebMCP both list it."""
        listed = {"name": self.name, "description": self.description, "inputSchema": self.schema}
        return listed | {"annotations": {"readOnlyHint": not self.writes}}

    @cached_property
    def schema(self) -> Json:
        """Without references and titles, which cost tokens and which some clients cannot follow."""
        whole = self.arguments.model_json_schema()

        def plain(part: Any, names: bool = False) -> Any:
            if isinstance(part, list):
                return [plain(each) for each in part]
            if not isinstance(part, dict):
                return part
            if names:
                return {name: plain(each) for name, each in part.items()}
            own = {key: each for key, each in part.items() if key not in ("title", "$defs") and each is not None}
            if "$ref" in own:
                return plain({**whole["$defs"][own.pop("$ref").rpartition("/")[2]], **own})
            if "anyOf" in own:
                return plain({**own.pop("anyOf")[0], **own})
            return {key: plain(each, key == "properties") for key, each in own.items()}

        return {key: each for key, each in plain(whole).items() if key != "description"}
