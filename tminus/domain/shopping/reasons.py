"""Why something may not be bought as asked, and the next step that would help."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    "OUT_OF_STOCK",
    "LOW_STOCK",
    "STOCK_STALE",
    "OVER_BUDGET",
    "DIETARY_CONFLICT",
    "NOT_ELIGIBLE",
    "UNDELIVERABLE",
    "QUOTE_REQUIRED",
    "RESERVATION_EXPIRED",
]
Severity = Literal["blocking", "conditional", "informative"]

_NEXT_STEPS: dict[Code, str] = {
    "OUT_OF_STOCK": "Ask for fewer, or use find_valid_alternatives.",
    "LOW_STOCK": "reserve_item holds it while the shopper decides.",
    "STOCK_STALE": "Use find_valid_alternatives, then propose_swap.",
    "OVER_BUDGET": "Take something out, or use find_valid_alternatives. Only the shopper can raise the budget.",
    "DIETARY_CONFLICT": "Use find_valid_alternatives, then propose_swap. Only the shopper can change these rules.",
    "NOT_ELIGIBLE": "The shopper can give their age or an access code on the shop page. Or choose another product.",
    "UNDELIVERABLE": "Allow more days or another delivery method, or use find_valid_alternatives.",
    "QUOTE_REQUIRED": "Use evaluate_shopping_plan with every constraint, then request_quote.",
    "RESERVATION_EXPIRED": "Use reserve_item again, or check out while it is in stock.",
}


@dataclass(frozen=True, slots=True)
class Reason:
    code: Code
    severity: Severity
    text: str
    next_step: str


def reason(code: Code, severity: Severity, text: str, next_step: str = "") -> Reason:
    return Reason(code, severity, text, next_step or _NEXT_STEPS[code])
