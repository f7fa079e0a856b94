"""The graph of a write outside a chain: a person's own form, or a proposal drafted again."""

from langgraph.graph import END, START, StateGraph

from tminus.graphs.nodes import State, decide, draft_again
from tminus.tools.waits import Turn


def build() -> StateGraph[State, Turn, State, State]:
    graph = StateGraph(State, Turn)
    graph.add_node("decide", decide("decide", None, then=END, redraft="redraft"))
    graph.add_node("redraft", draft_again(None, decide="decide", then=END))
    return graph.add_edge(START, "decide")
