"""The graph of a write outside a chain: a person's own form, an undo, or a proposal drafted again."""

from langgraph.graph import END, START, StateGraph

from tminus.graphs.nodes import State, decide
from tminus.tools.waits import Turn


def build() -> StateGraph[State, Turn, State, State]:
    graph = StateGraph(State, Turn)
    graph.add_node("decide", decide("decide", None, then=lambda _: END))
    return graph.add_edge(START, "decide")
