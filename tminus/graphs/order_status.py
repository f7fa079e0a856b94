"""The graph of "Where is my order". Its path is fixed, it asks no model, and it never waits, so nothing is saved."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from tminus.app import App
from tminus.db import customer_orders, outside_tools
from tminus.domain import words
from tminus.domain.customer_orders import CustomerOrder, tell
from tminus.domain.order_messages import address_in, numbers_in
from tminus.tools.carriers import with_news

Detail = Literal["number", "email"]
_ASK: dict[Detail, str] = {"number": "your order number", "email": "the email address that you ordered with"}
_NOT_FOUND = "No order has that number and that email address. Check both against your order confirmation."


@dataclass(frozen=True)
class OrderStatus:
    outcome: Literal["found", "not_found", "incomplete"]
    text: str
    """For the buyer, as plain text."""
    order: CustomerOrder | None = None
    missing: tuple[Detail, ...] = ()
    number: str = ""
    email: str = ""
    """What an incomplete question has given so far, to pass back with the next message."""


@dataclass(frozen=True)
class Place:
    app: App
    store_id: int


class State(TypedDict, total=False):
    message: str
    numbers: list[str]
    email: str
    order: CustomerOrder | None
    answer: OrderStatus


def _read_message(state: State) -> State:
    message = state["message"]
    return {"numbers": numbers_in(message) + state["numbers"], "email": address_in(message) or state["email"]}


def _missing(state: State) -> tuple[Detail, ...]:
    given = {"number": bool(state["numbers"]), "email": words.is_address(state["email"])}
    return tuple(detail for detail in _ASK if not given[detail])


def _ask(state: State) -> State:
    missing = _missing(state)
    text = f"Please give {' and '.join(_ASK[detail] for detail in missing)}."
    number, email = next(iter(state["numbers"]), ""), "" if "email" in missing else state["email"]
    return {"answer": OrderStatus("incomplete", text, None, missing, number, email)}


def _find_order(state: State, runtime: Runtime[Place]) -> State:
    with runtime.context.app.db.read(runtime.context.store_id) as tx:
        return {"order": customer_orders.of_buyer(tx, state["numbers"], state["email"])}


def _is_travelling(state: State) -> bool:
    order = state["order"]
    return bool(order and order.parcels and order.is_under_way)


def _ask_carrier(state: State, runtime: Runtime[Place]) -> State:
    place, order = runtime.context, state["order"]
    assert order
    with place.app.db.read(place.store_id) as tx:
        trackers = outside_tools.tracking(tx)
    return {"order": replace(order, parcels=with_news(place.app, place.store_id, trackers, order.parcels))}


def _answer(state: State) -> State:
    """Whoever lacks the address does not even learn that the number exists."""
    order = state["order"]
    return {"answer": OrderStatus("found", tell(order), order) if order else OrderStatus("not_found", _NOT_FOUND)}


@cache
def compiled() -> CompiledStateGraph[State, Place, State, State]:
    graph = StateGraph(State, Place)
    graph.add_node("read_message", _read_message)
    graph.add_node("ask", _ask)
    graph.add_node("find_order", _find_order)
    graph.add_node("ask_carrier", _ask_carrier)
    graph.add_node("answer", _answer)
    graph.add_edge(START, "read_message")
    graph.add_conditional_edges("read_message", lambda state: "ask" if _missing(state) else "find_order")
    graph.add_conditional_edges("find_order", lambda state: "ask_carrier" if _is_travelling(state) else "answer")
    graph.add_edge("ask_carrier", "answer")
    graph.add_edge("ask", END).add_edge("answer", END)
    # Called from within the assistant's graph, it would otherwise be saved with that one's thread.
    return graph.compile(name="order_status", checkpointer=False)
