"""A run is a story of turns, and a turn is a tree of spans."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

RunKind = Literal["chain", "restock", "single_write", "assistant", "order_status", "storefront", "mcp"]
SpanKind = Literal["turn", "step", "model", "tool", "outside", "proposal", "decision", "write", "note"]
Label = Literal["right", "wrong"]

KIND_NAMES: dict[RunKind, str] = {
    "chain": "Chain",
    "restock": "Restock",
    "single_write": "Change",
    "assistant": "Conversation",
    "order_status": "Order status",
    "storefront": "Shopper",
    "mcp": "Your agent",
}


@dataclass(frozen=True)
class Of:
    """The run that a turn belongs to. The title of its first turn is the run's."""

    kind: RunKind
    run_id: str
    title: str = ""
    event_id: str | None = None


@dataclass
class Span:
    number: int
    parent: int | None
    kind: SpanKind
    name: str
    start_ms: float
    """From the start of its turn."""
    ms: float = 0
    inputs: Any = None
    outputs: Any = None
    error: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: Decimal | None = None
    """Of a model call, in US dollars. `None` is unknown, not free."""

    def answer(self, result: Mapping[str, Any]) -> None:
        """For an agent's tool, whose errors are answers too."""
        self.outputs, self.error = (None, str(result["error"])) if "error" in result else (result, None)

    def masked(self, mask: Callable[[Any], Any]) -> "Span":
        return replace(self, **{name: mask(getattr(self, name)) for name in ("name", "inputs", "outputs", "error")})


@dataclass(frozen=True)
class Spend:
    model_calls: int = 0
    unpriced_calls: int = 0
    tokens: int = 0
    known_cost: Decimal = Decimal(0)
    """In US dollars, without the calls that have no price."""

    @classmethod
    def of(cls, spans: list[Span]) -> "Spend":
        answered = [each for each in spans if each.kind == "model" and not each.error]
        return cls(
            len(answered),
            sum(each.cost is None for each in answered),
            sum((each.tokens_in or 0) + (each.tokens_out or 0) for each in answered),
            sum((each.cost or Decimal(0) for each in answered), Decimal(0)),
        )

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.model_calls + other.model_calls,
            self.unpriced_calls + other.unpriced_calls,
            self.tokens + other.tokens,
            self.known_cost + other.known_cost,
        )

    def __str__(self) -> str:
        if not self.model_calls:
            return "no model calls"
        if self.unpriced_calls == self.model_calls:
            return "unknown"
        return dollars(self.known_cost) + (" + unknown" if self.unpriced_calls else "")


def dollars(cost: Decimal | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < Decimal("0.0001"):
        return "under $0.0001"
    return f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"
