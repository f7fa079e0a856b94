"""What a shopper and their agent share."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tminus.domain.settings import Address
from tminus.domain.shopping.diet import read_diets
from tminus.domain.shopping.typed import Money, Names, Typed

MOST_LINES = 50
MOST_CARDS = 5
MOST_UNDOS = 10


class Mission(Typed):
    budget: Money | None = None
    diets: Annotated[Names, AfterValidator(read_diets)] = ()
    delivery: str | None = Field(None, max_length=60)


class Details(Typed):
    """They belong to one browser, not to the cart, so a link to the cart never leads to them."""

    name: str = Field(max_length=100)
    email: Address
    phone: str = Field("", max_length=30)
    address: str = Field("", max_length=300)
    postcode: str = Field("", max_length=12)
    age: int | None = Field(None, ge=1, le=120)


class Profile(BaseModel):
    """Set on the page. No tool changes it, but to give a postcode where the shopper has not."""

    model_config = ConfigDict(frozen=True)

    budget: Decimal | None = None
    diets: tuple[str, ...] = ()
    delivery: str | None = None
    notes: str = ""
    groups: tuple[str, ...] = ()
    age: int | None = None
    postcode: str | None = None
    saved: tuple[str, ...] = ()
    """Which of their details are on file."""


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    lines: dict[int, int]
    budget: Decimal | None = None
    within_days: int | None = None
    customisation: str = ""


class Card(BaseModel):
    """A product that the agent proposes, and that waits for the shopper."""

    id: str
    kind: Literal["swap", "gift"]
    item_id: int
    quantity: int
    reason: str
    replaces: int | None = None
    budget: Decimal | None = None


class Before(BaseModel):
    what: str
    lines: dict[int, int]
    plan: Plan | None


class Cart(BaseModel):
    shopper: Profile = Profile()
    codes: tuple[str, ...] = ()
    """Access codes, not the groups that they open: a code that the merchant changes stops working."""
    lines: dict[int, int] = Field(default_factory=dict)
    plan: Plan | None = None
    prepared: str | None = None
    """The decision whose lines have been put in."""
    refused: tuple[int, int] | None = None
    """The item and quantity that were last turned away."""
    cards: list[Card] = Field(default_factory=list)
    history: list[Before] = Field(default_factory=list)
    claimed: bool = False
    """Whether create_cart has given it out."""
    reserves: bool = False
    checks_out: bool = False
    quotes: bool = False
    """These three say whether there are rows to look for."""

    def change(self, what: str, lines: dict[int, int], plan: Plan | None = None) -> None:
        """Every change to the lines goes through here, so that it can be undone."""
        lines = {key: quantity for key, quantity in lines.items() if quantity}
        if (lines, plan or self.plan) != (self.lines, self.plan):
            self.history = [*self.history, Before(what=what, lines=self.lines, plan=self.plan)][-MOST_UNDOS:]
            self.lines, self.plan = lines, plan or self.plan

    def undo(self) -> str:
        before = self.history.pop()
        self.lines, self.plan, self.prepared = before.lines, before.plan, None
        return before.what
