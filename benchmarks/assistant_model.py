"""The assistant's loop on the demo shop, with whichever model TMINUS_MODEL and OPENAI_BASE_URL name."""

import os
import time

from benchmarks.gift_shop import scratch_app
from tminus.actions.assistant import ask
from tminus.actions.stores import change_settings
from tminus.connectors import model
from tminus.db import audit
from tminus.db.credentials import Visitor
from tminus.demo.store import open_demo

QUESTIONS = {
    "What will run out before {end}?": "list_stockouts",
    "Which products will run out of stock before {end}?": "list_stockouts",
    "Do we sell mugs?": "search_products",
    "What does the Moss mug cost?": "search_products",
    "What stock will be left over in 90 days?": "list_overstock",
    "What were our takings from {past} to {today}?": "summarize_sales",
    "Propose a sale called Spring from {start} to {end} with a discount of 10.": "propose_event",
    "Clear the candles without losing money.": "propose_event",
    "Who are our suppliers?": "list_suppliers",
    "What waits for my approval?": "list_proposals",
    'Call the tool search_products with search "mug".': "search_products",
    'Call the tool list_stockouts with before "{end}".': "list_stockouts",
}


def main() -> None:
    # A small model may otherwise repeat itself for minutes.
    model.LONGEST_ANSWER_TOKENS = int(os.environ.get("BENCH_ANSWER_TOKENS", model.LONGEST_ANSWER_TOKENS))
    with scratch_app() as app:
        who = Visitor(open_demo(app), "benchmark")
        change_settings(app, who, {"assistant_steps": "3", "assistant_context": "8000"})
        with app.db.read(who.store_id) as tx:
            newest = audit.latest(tx, None, 1)[0].id
            offsets = {"past": -7, "today": 0, "start": 30, "end": 35}
            days = {name: tx.today.fromordinal(tx.today.toordinal() + by) for name, by in offsets.items()}
        right = flagged = stopped = 0
        for question, tool in QUESTIONS.items():
            began, reply = time.perf_counter(), ask(app, who, question.format(**days))
            calls = [
                (each.text, "error" not in each.details["result"]) for each in reply.entries if each.kind == "tool"
            ]
            right, stopped = right + ((tool, True) in calls), stopped + bool(reply.problem)
            flagged += any(each.details.get("unchecked") or each.details.get("blind") for each in reply.entries)
            print(
                f"{time.perf_counter() - began:5.0f} s  {question} {calls} {reply.problem or reply.answer[:120]!r}",
                flush=True,
            )
        with app.db.read(who.store_id) as tx:
            written = sum(each.action == "applied" and each.id > newest for each in audit.latest(tx, None, 1000))
    print(f"Of {len(QUESTIONS)}: right tool {right}, warned of {flagged}, stopped {stopped}. Writes: {written}.")


if __name__ == "__main__":
    main()
