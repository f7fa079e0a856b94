"""Where is my order? The answer is safe to show to whoever asked."""

from tminus.app import App
from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.customer_orders import LONGEST_NUMBER
from tminus.domain.order_messages import LONGEST_MESSAGE
from tminus.domain.refusal import Refusal
from tminus.graphs.order_status import OrderStatus, Place, compiled
from tminus.tracing.turns import Of, turn

__all__ = ["OrderStatus", "answer_message", "order_status"]


def order_status(app: App, store_id: int, number: str, email: str) -> OrderStatus:
    """A wrong address and an unknown number get the same answer."""
    return answer_message(app, store_id, "", number, email)


def answer_message(app: App, store_id: int, message: str, number: str = "", email: str = "") -> OrderStatus:
    """From a shopper's own words. `number` and `email` are what earlier messages gave."""
    if len(message) > LONGEST_MESSAGE:
        raise Refusal(f"That message is over {LONGEST_MESSAGE:,} characters. The order number and address are enough.")
    if len(number) > LONGEST_NUMBER or len(email) > 254:
        raise Refusal(f"An order number has at most {LONGEST_NUMBER} characters, and an email address 254.")
    number, email = words.one_line(number), words.one_line(email).lower()
    given = {"message": message, "number": number, "email": email}
    with turn(app, store_id, Of("order_status", new_id("o"), "Where is my order?"), "order_status", given) as traced:
        asked = compiled().invoke(
            {"message": message, "numbers": [number] if number else [], "email": email}, context=Place(app, store_id)
        )
        answer: OrderStatus = asked["answer"]
        traced.outputs = {"outcome": answer.outcome, "text": answer.text}
    return answer
