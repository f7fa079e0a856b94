import secrets

from tminus.spans import noted_id

_UNAMBIGUOUS = "23456789abcdefghjkmnpqrstuvwxyz"


def new_id(prefix: str) -> str:
    """Short enough to type, and sparse enough that a typo never names another proposal."""
    return noted_id(prefix, prefix + "".join(secrets.choice(_UNAMBIGUOUS) for _ in range(8)))
