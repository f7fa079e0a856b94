"""The catalogue of tools, and the one way to call them, whoever is calling."""

import logging
from dataclasses import dataclass, replace

from pydantic import ValidationError

from tminus.app import App
from tminus.db.shop.events import Event
from tminus.domain import words
from tminus.domain.refusal import NotFound, Refusal, did_you_mean
from tminus.storefront import browsing, buying, planning, quoting, shapes, ucp
from tminus.storefront.tool import Arguments, Json, Outcome, Tool, When
from tminus.storefront.traced import calling
from tminus.storefront.trip import Refused, Shopper, Trip, keep_to_the_rate, shopping
from tminus.tracing.turns import keeping_failure

log = logging.getLogger(__name__)

INSTRUCTIONS = (
    "You propose, the shop checks, and the shopper approves. No tool approves, pays, or changes the shopper's budget "
    "or dietary rules: they do that on the shop page, at continue_url. Tools come and go with the state of the plan "
    "and the cart. A refusal has a reason and a next step. Money given as text is in whole units, and a number in a "
    "UCP field is in minor units."
)
_NEEDS: dict[When, str] = {
    "blocked": "a plan or a line is blocked",
    "plan_valid": "evaluate_shopping_plan has found the plan valid",
    "plan_quoted": "evaluate_shopping_plan has found that the plan needs a quote",
    "cart_filled": "the cart has lines, as after add_to_cart",
}


@dataclass(frozen=True)
class Answer:
    result: Json
    text: str
    """What the shopper's timeline says of it."""
    reason: str | None = None
    """The code, if it was refused or found nothing."""
    tools_changed: bool = False


def _capabilities(trip: Trip, _: Arguments) -> Outcome:
    now = [each.name for each in offered(trip)]
    later = {each.name: _NEEDS[each.when] for each in _allowed(trip) if each.name not in now}
    result = {"instructions": INSTRUCTIONS, "tools": now, "offered_once": later}
    return Outcome(browsing.capabilities(trip) | result, "Read what this shop offers.")


_FIRST = Tool("get_storefront_capabilities", "What this shop sells, delivers and allows.", Arguments, _capabilities)
TOOLS = {
    each.name: each for each in (_FIRST, *browsing.TOOLS, *planning.TOOLS, *quoting.TOOLS, *buying.TOOLS, *ucp.TOOLS)
}


def _holding(trip: Trip) -> set[When]:
    plan = trip.cart.plan
    verdict = trip.decide_plan(plan).verdict if plan else None
    conditions: dict[When, object] = {
        "always": True,
        "blocked": (plan or trip.cart.lines or trip.cart.refused) and planning.blocked_lines(trip),
        "plan_valid": verdict == "valid",
        "plan_quoted": verdict == "quote_required",
        "cart_filled": trip.cart.lines,
    }
    return {when for when, holds in conditions.items() if holds}


def _allowed(trip: Trip) -> list[Tool]:
    """`tools_off` is for agents. The page's own buttons call tools too, and go on working."""
    via = trip.shopper.via
    off = () if via == "manual" else trip.rules.tools_off
    return [each for each in TOOLS.values() if each.name not in off and (via == "remote" or not each.remote_only)]


def offered(trip: Trip) -> list[Tool]:
    holding, remote = _holding(trip), trip.shopper.via == "remote"
    # UCP's tools name their cart, which may not be this session's. The condition is checked when they are called.
    return [each for each in _allowed(trip) if each.when in holding or (remote and each.ucp)]


def offered_tools(app: App, shopper: Shopper) -> list[Tool]:
    with shopping(app, shopper) as trip:
        return offered(trip)


def call_tool(app: App, shopper: Shopper, name: str, arguments: object) -> Answer:
    """It never raises: a refusal is data, and changes nothing."""
    tool = TOOLS.get(name)
    writes = bool(tool and tool.writes)
    try:
        fetched = _fetch(app, shopper, tool, arguments) if tool and tool.fetch else None
        with keeping_failure(app, shopper.store_id), shopping(app, shopper, locked=writes) as trip:
            trip.fetched = fetched
            keep_to_the_rate(trip)
            with calling(trip, tool, name, arguments) as traced:
                try:
                    outcome, changed = _run(trip, tool, name, arguments)
                except Refused as refused:
                    # Tools refuse before they write any row, so leaving the cart unsaved takes back everything.
                    outcome, changed, writes = (
                        Outcome(_refusal(tool, refused), str(refused), refused.code),
                        False,
                        False,
                    )
                event = Event(shopper.via, name if tool else "unknown", outcome.text, outcome.reason, outcome.query)
                trip.record(replace(event, product_ids=outcome.products), writes)
                traced.outputs = {"text": outcome.text, "reason": outcome.reason, "result": outcome.result}
        return Answer(outcome.result, outcome.text, outcome.reason, changed)
    except Refused as refused:
        failure = refused
    except Refusal as refusal:
        failure = Refused("SHOP_CLOSED" if isinstance(refusal, NotFound) else "INVALID_ARGUMENTS", str(refusal))
    except Exception:
        log.exception("The shop's tool %s failed", tool and tool.name)
        failure = Refused("SHOP_ERROR", "The shop could not do that just now.", "Look at the cart, then try again.")
    return Answer(_refusal(tool, failure), str(failure), failure.code)


def _fetch(app: App, shopper: Shopper, tool: Tool, arguments: object) -> object:
    """Callers who each held one connection and waited for a second could wait for ever."""
    assert tool.fetch
    with shopping(app, shopper) as trip:
        work = tool.fetch(trip, _admitted(trip, tool, arguments))
    return work()


def _admitted(trip: Trip, tool: Tool, arguments: object) -> Arguments:
    if not any(each is tool for each in _allowed(trip)):
        raise Refused("NOT_OFFERED", f"This shop does not offer {tool.name} here.", "Use get_storefront_capabilities.")
    try:
        return tool.arguments.model_validate({} if arguments is None else arguments)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, each['loc']))[:80] or 'arguments'}: {each['msg']}." for each in error.errors()[:3]
        )
        raise Refused("INVALID_ARGUMENTS", words.one_line(" ".join(faults)), "Follow the tool's inputSchema.") from None


def _run(trip: Trip, tool: Tool | None, name: str, arguments: object) -> tuple[Outcome, bool]:
    if tool is None:
        name = words.one_line(name[:60])
        raise Refused("UNKNOWN_TOOL", f'There is no tool "{name}".{did_you_mean(name, TOOLS)}', "List the tools again.")
    given = _admitted(trip, tool, arguments)
    trip.switch_to(given.cart_named(trip) or trip.cart_id, tool.writes)
    before = _holding(trip) if tool.writes or tool.when != "always" else {"always"}
    if tool.when not in before:
        raise Refused("NOT_OFFERED", f"{name} is offered only once {_NEEDS[tool.when]}.", "Use get_cart to see why.")
    outcome = tool.run(trip, given)
    # The shopper's own steps reach a remote agent through get_cart, so that too may bring new tools.
    return outcome, (tool.writes or name == "get_cart") and _holding(trip) != before


def _refusal(tool: Tool | None, refused: Refused) -> Json:
    if tool and tool.ucp:
        return shapes.ucp_error([shapes.refusal_message(refused)]) | ({"products": []} if tool.ucp == "catalog" else {})
    flag = tool.flag if tool and tool.flag else "ok"
    return {flag: False, "reason": refused.code, "message": str(refused), "next_step": refused.next_step}
