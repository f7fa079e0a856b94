from tminus.app import App
from tminus.db import due


def catch_up(app: App, store_id: int) -> None:
    """Does what an action has made due, so that its caller sees the run move on.

    In a process that has a worker, what leaves the database is left to that.
    """
    with app.db.read(store_id) as tx:
        if all(at > tx.now for at in due.times(tx).values()):
            return
    # Imported late: LangGraph takes longer to load than most commands take to run.
    from tminus.scheduler.conversations import continue_conversations
    from tminus.scheduler.due_work import deliver, run_due
    from tminus.scheduler.services import work_with_services

    run_due(app, store_id, wait=True)
    if not app.has_worker:
        while work_with_services(app, store_id):
            run_due(app, store_id, wait=True)
        deliver(app, store_id)
        continue_conversations(app, store_id)


def catch_up_on(app: App, store_id: int, work_id: str) -> due.Failing | None:
    """Catches up, and returns the failure of that work, unless it is now a worker's to try."""
    catch_up(app, store_id)
    with app.db.read(store_id) as tx:
        still = (each for each in due.failing(tx) if each.id == work_id)
        return next((each for each in still if each.retry_at is None or each.retry_at > tx.now), None)
