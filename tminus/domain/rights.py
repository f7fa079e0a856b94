"""What a person or a token may do. Each right includes those before it."""

from typing import Literal, get_args

from tminus.domain.refusal import Refusal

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


def lesser(one: Right, other: Right) -> Right:
    return min(one, other, key=RIGHTS.index)


def insist(held: Right, needed: Right) -> None:
    if lesser(held, needed) != needed:
        raise Forbidden(f"That takes {_TAKES[needed]}, so nothing was done.")
