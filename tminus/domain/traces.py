"""A run is a story of turns, and a turn is a tree of spans."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

RunKind = Literal["chain", "restock", "single_write", "assistant", "order_status", "storefront", "mcp"]
SpanKind = Literal["turn", "step", "model", "tool", "outside", "proposal", "decision", "write", "note"]
Label = Literal["right", "wrong"]

_A_KEY, _AN_ALIAS = re.compile(r"\b[0-9a-f]{32}\b", re.ASCII), "00000000"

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


def alias(key: str) -> str:
    """Whoever has a cart's key has the cart, so traces and cases hold this, which has its form and opens nothing."""
    return key if key.startswith(_AN_ALIAS) else _AN_ALIAS + hashlib.sha256(key.encode()).hexdigest()[:24]


def without_keys(text: str) -> str:
    return _A_KEY.sub(lambda found: alias(found[0]), text)


def shoppers_run(cart_id: str) -> str:
    return f"s{alias(cart_id)[-12:]}"


def dollars(cost: Decimal | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < Decimal("0.0001"):
        return "under $0.0001"
    return f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"
