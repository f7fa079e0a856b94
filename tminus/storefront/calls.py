"""The one way to call a tool of the shop's, whoever is calling."""

import logging
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from tminus.app import App
from tminus.db.shop.events import Event
from tminus.domain import words
from tminus.domain.refusal import NotFound, Refusal, did_you_mean
from tminus.domain.shopping.listing import Item
from tminus.storefront import shapes
from tminus.storefront.catalogue import NEEDS, TOOLS, holding, is_allowed
from tminus.storefront.rounds import Refused
from tminus.storefront.tool import Arguments, Json, Outcome, Tool
from tminus.storefront.traced import calling
from tminus.storefront.trip import Shopper, Trip, keep_to_the_rate, shopping
from tminus.tracing.turns import keeping_failure

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    result: Json
    text: str
    """What the shopper's timeline says of it."""
    reason: str | None = None
    """The code, if it was refused or found nothing."""
    tools_changed: bool = False


@dataclass(frozen=True)
class Call:
    shopper: Shopper
    name: str
    arguments: object

    @property
    def tool(self) -> Tool | None:
        return TOOLS.get(self.name)

    @property
    def writes(self) -> bool:
        return bool(self.tool and self.tool.writes)

    @property
    def may_change_tools(self) -> bool:
        """The shopper's own steps reach a remote agent through get_cart, so that too may bring new tools."""
        return self.writes or self.name == "get_cart"

    @cached_property
    def given(self) -> Arguments | Refused:
        assert self.tool
        try:
            return self.tool.arguments.model_validate({} if self.arguments is None else self.arguments)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc']))[:80] or 'arguments'}: {each['msg']}." for each in error.errors()[:3]
            )
            return Refused("INVALID_ARGUMENTS", words.one_line(" ".join(faults)), "Follow the tool's inputSchema.")

    def about(self, trip: Trip) -> list[Item]:
        named = () if self.tool is None or isinstance(self.given, Refused) else self.given.about(trip)
        return [*filter(None, named), *(trip.under_way() if self.may_change_tools else ())]


def call_tool(app: App, shopper: Shopper, name: str, arguments: object) -> Answer:
    return answer_alone(app, Call(shopper, name, arguments))


def answer_alone(app: App, call: Call) -> Answer:
    """It never raises: a refusal is data, and changes nothing."""
    try:
        fetched = _fetch(app, call)
        with keeping_failure(app, call.shopper.store_id), shopping(app, call.shopper, locked=call.writes) as trip:
            trip.fetched = fetched
            keep_to_the_rate(trip)
            return answer_in(trip, call)
    except Exception as error:
        return failed(call, error)


def answer_in(trip: Trip, call: Call) -> Answer:
    with calling(trip, call.tool, call.name, call.arguments) as traced:
        try:
            (outcome, changed), writes = _run(trip, call), call.writes
        except Refused as refused:
            # Tools refuse before they write any row, so leaving the cart unsaved takes back everything.
            outcome, changed, writes = Outcome(_refusal(call.tool, refused), str(refused), refused.code), False, False
        name = call.name if call.tool else "unknown"
        trip.record(
            Event(call.shopper.via, name, outcome.text, outcome.reason, outcome.query, outcome.products), writes
        )
        traced.outputs = {"text": outcome.text, "reason": outcome.reason, "result": outcome.result}
    return Answer(outcome.result, outcome.text, outcome.reason, changed)


def failed(call: Call, error: Exception) -> Answer:
    if isinstance(error, Refused):
        failure = error
    elif isinstance(error, Refusal):
        failure = Refused("SHOP_CLOSED" if isinstance(error, NotFound) else "INVALID_ARGUMENTS", str(error))
    else:
        log.error("The shop's tool %s failed", call.tool and call.name, exc_info=error)
        failure = Refused("SHOP_ERROR", "The shop could not do that just now.", "Look at the cart, then try again.")
    return Answer(_refusal(call.tool, failure), str(failure), failure.code)


def _fetch(app: App, call: Call) -> object:
    """Callers who each held one connection and waited for a second could wait for ever."""
    if not (call.tool and call.tool.fetch):
        return None
    with shopping(app, call.shopper) as trip:
        work = call.tool.fetch(trip, _admitted(trip, call.tool, call))
    return work()


def _admitted(trip: Trip, tool: Tool, call: Call) -> Arguments:
    if not is_allowed(trip, tool):
        raise Refused("NOT_OFFERED", f"This shop does not offer {tool.name} here.", "Use get_storefront_capabilities.")
    if isinstance(call.given, Refused):
        raise call.given
    return call.given


def _run(trip: Trip, call: Call) -> tuple[Outcome, bool]:
    if (tool := call.tool) is None:
        name = words.one_line(call.name[:60])
        raise Refused("UNKNOWN_TOOL", f'There is no tool "{name}".{did_you_mean(name, TOOLS)}', "List the tools again.")
    given = _admitted(trip, tool, call)
    trip.switch_to(given.cart_named(trip) or trip.cart_id, tool.writes)
    before = holding(trip) if tool.writes or tool.when != "always" else {"always"}
    if tool.when not in before:
        text = f"{tool.name} is offered only once {NEEDS[tool.when]}."
        raise Refused("NOT_OFFERED", text, "Use get_cart to see why.")
    outcome = tool.run(trip, given)
    return outcome, call.may_change_tools and holding(trip) != before


def _refusal(tool: Tool | None, refused: Refused) -> Json:
    if tool and tool.ucp:
        return shapes.ucp_error([shapes.refusal_message(refused)]) | ({"products": []} if tool.ucp == "catalog" else {})
    flag = tool.flag if tool and tool.flag else "ok"
    return {flag: False, "reason": refused.code, "message": str(refused), "next_step": refused.next_step}
