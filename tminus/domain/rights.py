"""What a person or a token may do. Each right includes those before it."""

import math
from datetime import timedelta
from typing import Literal, get_args

from tminus.domain.refusal import Refusal
from tminus.domain.words import count

Right = Literal["read", "propose", "decide", "own"]
Role = Literal["owner", "approver", "viewer"]

RIGHTS: tuple[Right, ...] = get_args(Right)
RIGHT_OF: dict[Role, Right] = {"owner": "own", "approver": "decide", "viewer": "read"}
_TAKES: dict[Right, str] = {
    "propose": "an approver, or a token that may propose",
    "decide": "an approver, or a token that may decide",
    "own": "an owner of the store",
}


class Forbidden(Refusal):
    """Somebody else could do it."""


class Unproven(Refusal):
    """A password or a link did not show who this is."""


class TooManyTries(Refusal):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(1, math.ceil(wait.total_seconds()))
        super().__init__(f"That was too many tries. Try again in {count(math.ceil(self.seconds / 60), 'minute')}.")


def lesser(one: Right, other: Right) -> Right:
    return min(one, other, key=RIGHTS.index)


def allows(held: Right, needed: Right) -> bool:
    return RIGHTS.index(held) >= RIGHTS.index(needed)


def insist(held: Right, needed: Right) -> None:
    if not allows(held, needed):
        raise Forbidden(f"That takes {_TAKES[needed]}, so nothing was done.")
