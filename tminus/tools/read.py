"""A read tool cannot write, whichever transaction it is called in."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from tminus.db.database import Tx
from tminus.spans import span

P = ParamSpec("P")
T = TypeVar("T")


def read_tool(function: Callable[Concatenate[Tx, P], T]) -> Callable[Concatenate[Tx, P], T]:
    @wraps(function)
    def guarded(tx: Tx, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if tx.read_only:
            return function(tx, *args, **kwargs)
        with span("tool", function.__name__), tx.conn.transaction(force_rollback=True):
            tx.run("SET LOCAL transaction_read_only = on")
            return function(tx, *args, **kwargs)

    return guarded
