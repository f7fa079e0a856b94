"""The shop's tools, and which of them a shopper is offered just now."""

from tminus.app import App
from tminus.storefront import browsing, buying, planning, quoting, ucp
from tminus.storefront.tool import Arguments, Outcome, Tool, When
from tminus.storefront.trip import Shopper, Trip, shopping

INSTRUCTIONS = (
    "You propose, the shop checks, and the shopper approves. No tool approves, pays, or changes the shopper's budget "
    "or dietary rules: they do that on the shop page, at continue_url. Tools come and go with the state of the plan "
    "and the cart. A refusal has a reason and a next step. Money given as text is in whole units, and a number in a "
    "UCP field is in minor units."
)
NEEDS: dict[When, str] = {
    "blocked": "a plan or a line is blocked",
    "plan_valid": "evaluate_shopping_plan has found the plan valid",
    "plan_quoted": "evaluate_shopping_plan has found that the plan needs a quote",
    "cart_filled": "the cart has lines, as after add_to_cart",
}


def _capabilities(trip: Trip, _: Arguments) -> Outcome:
    now = [each.name for each in offered(trip)]
    later = {each.name: NEEDS[each.when] for each in _allowed(trip) if each.name not in now}
    result = {"instructions": INSTRUCTIONS, "tools": now, "offered_once": later}
    return Outcome(browsing.capabilities(trip) | result, "Read what this shop offers.")


_FIRST = Tool("get_storefront_capabilities", "What this shop sells, delivers and allows.", Arguments, _capabilities)
TOOLS = {
    each.name: each for each in (_FIRST, *browsing.TOOLS, *planning.TOOLS, *quoting.TOOLS, *buying.TOOLS, *ucp.TOOLS)
}


def holding(trip: Trip) -> set[When]:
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


def is_allowed(trip: Trip, tool: Tool) -> bool:
    """`tools_off` is for agents. The page's own buttons call tools too, and go on working."""
    via = trip.shopper.via
    return (via == "manual" or tool.name not in trip.rules.tools_off) and (via == "remote" or not tool.remote_only)


def _allowed(trip: Trip) -> list[Tool]:
    return [each for each in TOOLS.values() if is_allowed(trip, each)]


def offered(trip: Trip) -> list[Tool]:
    held, remote = holding(trip), trip.shopper.via == "remote"
    # UCP's tools name their cart, which may not be this session's. The condition is checked when they are called.
    return [each for each in _allowed(trip) if each.when in held or (remote and each.ucp)]


def offered_tools(app: App, shopper: Shopper) -> list[Tool]:
    with shopping(app, shopper) as trip:
        return offered(trip)
