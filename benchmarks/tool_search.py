"""The assistant's prompt and its tool search, with the store's own tools and Resend's 77.

The requests are generated and model-labelled, from the tools' names and descriptions alone. "As queries" are the
unseen ones as a large model put them to `search_tools`, knowing only that tool's description.
"""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.gift_shop import scratch_app
from benchmarks.timing import verdict
from tminus.actions.outside_tools import add_program_server
from tminus.actions.stores import create_store
from tminus.assistant import prompt
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.outside import as_agent_tools
from tminus.assistant.search import best_tools
from tminus.assistant.toolbox import MOST_FOUND, Toolbox, declared
from tminus.connectors.meaning import embedder
from tminus.db import outside_tools
from tminus.db.credentials import Visitor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from programs import resend_command

TOKENIZER = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-360M-Instruct", "tokenizer.json")).compile()


def tokens(system: str, bound: list[dict[str, object]]) -> int:
    return len(TOKENIZER.encode(system + json.dumps(bound)).ids)


def main() -> None:
    with scratch_app() as app:
        who = Visitor(create_store(app, "Shop", "GBP", "Europe/London", None), "benchmark")
        add_program_server(app, who, "resend", resend_command(), {"RESEND_API_KEY": "re_unused"})
        with app.db.read(who.store_id) as tx:
            system, outside = prompt.instructions(tx), as_agent_tools(outside_tools.every(tx))
    smallest = sorted(outside, key=lambda tool: len(tool.description + json.dumps(tool.schema)))
    for others in (outside, smallest[: 100 - len(OWN_TOOLS)]):
        box = Toolbox(others)
        ours = tokens(system, box.bound())
        bound = tokens(system, [declared(each.name, each.description, each.schema) for each in box.tools.values()])
        what = f"Prompt with {len(box.tools)} tools: {ours:,} tokens, and {bound:,} with all bound"
        verdict(what, ours / bound, ours <= bound / 5, "0.2 at most")
    tools = list(Toolbox(outside).tools.values())
    for name in ("tuned_on", "unseen", "as_queries"):
        rows = [line.split("\t") for line in Path(__file__).with_name(f"requests_{name}.tsv").read_text().splitlines()]
        for how, embed in (("words and meaning", embedder()), ("words alone", None)):
            hits: dict[bool, list[bool]] = {True: [], False: []}
            for request, right in rows:
                found = {tool.name for tool in best_tools(tools, request, MOST_FOUND, embed)}
                hits[right.split()[0] in OWN_TOOLS].append(not found.isdisjoint(right.split()))
            own, other = (f"{sum(each)} of {len(each)}" for each in hits.values())
            share = sum(map(sum, hits.values())) / len(rows)
            verdict(f"Requests {name}, by {how} (own tools {own}, Resend's {other})", share, share >= 0.95, "0.95")


if __name__ == "__main__":
    main()
