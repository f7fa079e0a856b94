"""From a plan to a cart, or to an alternative."""

from collections.abc import Callable, Iterator

from pydantic import BaseModel, ConfigDict, Field

from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.shopping.cart import MOST_CARDS, MOST_LINES, Card, Plan
from tminus.domain.shopping.engine import Decision
from tminus.domain.shopping.listing import Item
from tminus.domain.shopping.text import split
from tminus.storefront import shapes
from tminus.storefront.rounds import Refused
from tminus.storefront.shelf import Mask
from tminus.storefront.tool import Arguments, Budget, Json, Outcome, ProductId, Quantity, Sentence, Short, Tool
from tminus.storefront.trip import Trip

MOST_ALTERNATIVES, _CANDIDATES = 3, 12
PENDING = "pending_human_approval"


class PlanLine(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: ProductId
    quantity: Quantity = 1


class Evaluate(Arguments):
    items: list[PlanLine] = Field(min_length=1, max_length=MOST_LINES)
    budget: Budget = None
    within_days: int | None = Field(None, ge=0, le=365, description="How soon it must arrive")
    customisation: Sentence = Field("", description="Printing or other custom work, in full")

    def about(self, trip: Trip) -> list[Item | None]:
        return [trip.named(each.id) for each in self.items]


class Prepare(Arguments):
    decision_id: Short | None = Field(None, description="From evaluate_shopping_plan or get_cart")
    items: list[PlanLine] | None = Field(None, max_length=MOST_LINES, description="The plan's lines, in any order")


class Blocked(Arguments):
    id: ProductId | None = Field(None, description="The product to replace. Without it, each that is blocked")


class Swap(Arguments):
    id: ProductId = Field(description="The product to replace")
    replacement_id: ProductId
    reason: Sentence = Field("", description="For the shopper")


def _lines(trip: Trip, items: list[PlanLine]) -> dict[int, int]:
    lines: dict[int, int] = {}
    for each in items:
        key = trip.item(each.id).id
        lines[key] = lines.get(key, 0) + each.quantity
    return dict(sorted(lines.items()))


def refuse_a_full_cart(trip: Trip, *item_ids: int) -> None:
    if len({*trip.cart.lines, *item_ids}) > MOST_LINES:
        raise Refused("CART_FULL", f"A cart holds {MOST_LINES} different products at most.", "Take some out.")


def _evaluate(trip: Trip, given: Evaluate) -> Outcome:
    plan = Plan(lines=_lines(trip, given.items), **given.model_dump(include={"budget", "within_days", "customisation"}))
    made = trip.decide_plan(plan)
    trip.turned_away(made, *plan.lines)
    trip.cart.plan, trip.cart.prepared, trip.cart.refused = plan, None, None
    worst = min(made.every_reason, key=lambda each: (each.severity, each.code != "QUOTE_REQUIRED"), default=None)
    against = worst if made.verdict != "valid" else None
    verdict = against.text if against else f"It can all be had, for {trip.currency.show(made.total)}."
    text = f"Checked a plan of {words.count(len(plan.lines), 'product')}. {verdict}"
    return Outcome(shapes.decision(trip, made), text, against.code if against else None, list(plan.lines))


def _prepare(trip: Trip, given: Prepare) -> Outcome:
    cart, plan = trip.cart, trip.cart.plan
    assert plan is not None
    made = trip.decide_plan(plan)
    if given.decision_id not in (None, made.id) or (given.items and _lines(trip, given.items) != plan.lines):
        raise Refused(
            "STALE_DECISION", "The plan, or a price in it, has changed since.", "Read it again with get_cart."
        )
    if created := cart.prepared != made.id:
        refuse_a_full_cart(trip, *plan.lines)
        cart.change("the plan being put in the cart", cart.lines | plan.lines)
        cart.prepared = made.id
    text = f"Put the plan in the cart: {trip.currency.show(made.total)}." if created else "The plan was in the cart."
    result = {"prepared": True, "created": created, "decision_id": made.id, "cart": shapes.cart(trip)}
    return Outcome(result, text, products=list(plan.lines))


def swapped(lines: dict[int, int], old: int, new: int, quantity: int) -> dict[int, int]:
    rest = {key: units for key, units in lines.items() if key != old}
    return dict(sorted((rest | {new: rest.get(new, 0) + quantity}).items()))


def _contexts(
    trip: Trip, refused: tuple[int, int] | None
) -> Iterator[tuple[dict[int, int], Callable[[dict[int, int]], Decision]]]:
    """Where a line can be blocked: among what was last turned away, in the cart, and in the plan."""
    cart, plan = trip.cart, trip.cart.plan
    for lines in ([cart.lines | dict([refused])] if refused else []) + [cart.lines]:
        yield lines, lambda changed: trip.decide(Plan(lines=changed))
    if plan:
        yield plan.lines, lambda changed: trip.decide_plan(plan.model_copy(update={"lines": changed}))


def blocked_lines(trip: Trip) -> list[int]:
    """Where only the whole is blocked, as by the budget, its dearest line stands for it."""
    found = []
    for lines, decide in _contexts(trip, trip.cart.refused):
        made = decide(lines)
        if own := [each.id for each in made.lines if each.blocked]:
            found += own
        elif made.verdict == "blocked":
            turned_away = [each for each in made.lines if trip.cart.refused == (each.id, each.quantity)]
            found.append(max(turned_away or made.lines, key=lambda each: each.total).id)
    return list(dict.fromkeys(found))


def swap_for(trip: Trip, old: int, new: Item, quantity: int | None = None) -> tuple[Decision, Decision, int]:
    """The decision as it is and with the swap, and how many are swapped."""
    refused = trip.cart.refused if trip.cart.refused and trip.cart.refused[0] == old else None
    holding = [(decide(lines), lines, decide) for lines, decide in _contexts(trip, refused) if old in lines]
    if not holding:
        raise Refused("NOT_FOUND", "That product is not in the plan or the cart.", "Use add_to_cart instead.")
    before, lines, decide = min(holding, key=lambda each: not each[0].obstacles(old))
    quantity = quantity or lines[old]
    return before, decide(swapped(lines, old, new.id, quantity)), quantity


def _offer(trip: Trip, old: int, new: Item) -> tuple[Json, Decision]:
    before, after, quantity = swap_for(trip, old, new)
    was, now = (next(each for each in made.lines if each.id == key) for made, key in ((before, old), (after, new.id)))
    return shapes.line(trip, now) | {
        "replaces": f"#{old}",
        "quantity": quantity,
        "price_difference": shapes.money(trip, (now.unit_price - was.unit_price) * quantity),
        "same_delivery": before.fulfilment == after.fulfilment,
        "fulfilment": shapes.fulfilment(trip, after),
        "remaining": shapes.money(trip, after.remaining),
    }, after


def alternatives(trip: Trip, old: int) -> list[Json]:
    """The merchant's own substitutes first, then what is most alike."""
    item, shelf, groups = trip.visible(old), trip.shelf, trip.profile.groups
    if item is None:
        return []
    among = shelf.among(groups, [item.listing.category] if item.listing.category else []).copy()
    among[shelf.row_of(item)] = False
    # "Egg noodles" are noodles: the last word of a name says most about what it is.
    name = [word for word in split(item.title.split(" - ")[0].partition(",")[0]) if word.isalpha()]
    alike = [shelf.rows[row] for some in (name, name[-1:]) if some for row in _best(trip, " ".join(some), among)]
    named = [other for sku in item.listing.substitutes if (other := shelf.named(sku, groups))]
    candidates = {each.id: each for each in (*named, *alike) if each.id != old}
    trip.stock(candidates.values())
    found: list[Json] = []
    for each in candidates.values():
        offer, after = _offer(trip, old, each)
        found += [] if after.obstacles(each.id) else [offer]
        if len(found) == MOST_ALTERNATIVES:
            break
    return found


def _best(trip: Trip, query: str, among: Mask) -> list[int]:
    return list(trip.shelf.index.find(query, among).rows[:_CANDIDATES].tolist())


def _find_alternatives(trip: Trip, given: Blocked) -> Outcome:
    blocked = [trip.item(given.id).id] if given.id else blocked_lines(trip)[:5]
    found = [offer for key in blocked for offer in alternatives(trip, key)]
    text = f"Found {words.count(len(found), 'alternative')}: {words.some([each['title'] for each in found])}."
    shown = [int(each["id"][1:]) for each in found]
    return Outcome({"alternatives": found}, text if found else "Found no alternative.", products=shown)


def put_card(trip: Trip, card: Card) -> None:
    """A second proposal for the same place takes that of the first."""
    others = [each for each in trip.cart.cards if (each.kind, each.replaces) != (card.kind, card.replaces)]
    if len(others) >= MOST_CARDS:
        raise Refused("TOO_MANY_CARDS", f"{MOST_CARDS} proposals wait already.", "Let the shopper answer those first.")
    trip.cart.cards = [*others, card]


def _propose_swap(trip: Trip, given: Swap) -> Outcome:
    old, new = trip.item(given.id), trip.item(given.replacement_id)
    if old is new:
        raise Refused("INVALID_ARGUMENTS", "A product cannot replace itself.", "Use find_valid_alternatives.")
    offer, after = _offer(trip, old.id, new)
    for each in after.obstacles(new.id)[:1]:
        raise Refused(each.code, each.text, each.next_step)
    why = given.reason or " ".join(each.text for each in swap_for(trip, old.id, new)[0].obstacles(old.id)[:1])
    card = Card(id=new_id("c"), kind="swap", item_id=new.id, quantity=offer["quantity"], reason=why, replaces=old.id)
    put_card(trip, card)
    result = {"proposed": True, "status": PENDING, "swap": offer, "continue_url": trip.continue_url}
    return Outcome(result, f"Proposed {new.title} in place of {old.title}.", products=[new.id])


TOOLS = (
    Tool(
        "evaluate_shopping_plan",
        "Check a whole list against stock, price, budget, diet and delivery. The cart does not change. The verdict "
        "brings the next tools: valid, prepare_validated_cart; blocked, find_valid_alternatives and propose_swap; "
        "quote_required, request_quote.",
        Evaluate,
        _evaluate,
        writes=True,
    ),
    Tool(
        "find_valid_alternatives",
        "Products that pass every rule, to replace one that is blocked.",
        Blocked,
        _find_alternatives,
        when="blocked",
    ),
    Tool(
        "propose_swap",
        "Ask the shopper to take one product in place of another. Nothing changes until they accept on the page.",
        Swap,
        _propose_swap,
        when="blocked",
        writes=True,
        flag="proposed",
    ),
    Tool(
        "prepare_validated_cart",
        "Put the valid plan in the cart. Calling it again changes nothing.",
        Prepare,
        _prepare,
        when="plan_valid",
        writes=True,
        flag="prepared",
    ),
)
