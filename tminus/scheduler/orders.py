"""An order's date has come: in a rehearsal it arrives, and in a live store it is late."""

from tminus.app import App
from tminus.db import audit, due, orders, runs
from tminus.db.database import Lock
from tminus.domain import words
from tminus.tools.tell import notify


def order_falls_due(app: App, store_id: int) -> bool:
    with app.db.write(store_id) as tx:
        tx.lock(Lock.WRITES)
        order_id = due.claim(tx, "purchase_orders")
        if order_id is None:
            return False
        order = orders.by_id(tx, order_id)
        about = audit.About(
            order.event_id, "stock", None if tx.store.copy_of and not order.event_id else order.proposal_id
        )
        outstanding = {line.product_id: line.quantity - line.received for line in orders.lines(tx, order.id)}
        if tx.store.rehearsal:
            orders.receive(tx, order, outstanding)
            audit.record(tx, "arrived", f"{order.number} arrived.", about)
        elif orders.is_in_the_count(tx, order.id):
            orders.receive(tx, order, outstanding, counted=True)
            audit.record(tx, "arrived", f"{order.number} has come, going by the platform's stock.", about)
        else:
            due.done(tx, "purchase_orders", order.id)
            runs.wake_all(tx)
            text = (
                f"{order.number} from {order.supplier} is late: it was due on {words.day(order.expected_on)}. "
                "Under Orders, book it in if it has come, or give it a new date."
            )
            notify(tx, "late", text, about, subject=f"{order.number} is late")
    return True
