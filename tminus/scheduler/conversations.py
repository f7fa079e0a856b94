"""Continuing the conversations that a decision, or a crash, has left due."""

from tminus.app import App
from tminus.db import conversations
from tminus.scheduler.due_work import run_due


def continue_conversations(app: App, store_id: int) -> None:
    with app.db.read(store_id) as tx:
        waiting = conversations.due(tx)
    for conversation_id in waiting:
        # Imported late: most stores' workers never need the model's libraries.
        from tminus.assistant.turn import take_turn

        # A chain moves on first, so that the assistant can say what it has proposed.
        run_due(app, store_id, wait=True)
        if not app.stopping.is_set():
            take_turn(app, store_id, conversation_id)
