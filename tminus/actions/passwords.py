"""Hashing passwords, and checking them no faster than a person types."""

import threading
from collections.abc import Mapping
from datetime import timedelta

from pwdlib import PasswordHash

from tminus.app import App
from tminus.db import accounts
from tminus.domain.people import LONGEST_PASSWORD, check_new_password, password_key
from tminus.domain.rights import TooManyTries, Unproven

WINDOW = timedelta(minutes=15)
TRIES_AT_AN_ACCOUNT_FROM_ONE_PLACE, TRIES_FROM_ONE_PLACE, TRIES_AT_AN_ACCOUNT = 5, 30, 100

_argon2 = PasswordHash.recommended()
_hashing = threading.Semaphore(2)
"""Each hash takes 64 MB, and a crowd at the door must not take all the memory."""


def hash_new(password: str, email: str) -> str:
    check_new_password(password, email)
    with _hashing:
        return _argon2.hash(password_key(password))


def throttle(app: App, most: Mapping[str, int]) -> None:
    """Counted before the work, so that tries made at once cannot all slip in. Those after a refusal do not count."""
    now = app.db.clock()
    with app.db.connection() as conn:
        for what, allowed in most.items():
            tries, until = accounts.count_try(conn, what, now, WINDOW)
            if tries > allowed:
                raise TooManyTries(until - now)


def prove(app: App, email: str, password: str, place: str) -> str:
    """Returns the hash that matched. An unknown address gets the same answer as a wrong password, as slowly."""
    # The narrowest first, so that one place cannot use up an account's tries and lock its owner out.
    most = {
        f"both {place} {email}": TRIES_AT_AN_ACCOUNT_FROM_ONE_PLACE,
        f"place {place}": TRIES_FROM_ONE_PLACE,
        f"account {email}": TRIES_AT_AN_ACCOUNT,
    }
    throttle(app, most)
    with app.db.connection() as conn:
        hashed = accounts.password_hash(conn, email)
    typed = password_key(password[: 4 * LONGEST_PASSWORD])
    with _hashing:
        matches = _argon2.verify(typed, hashed) if hashed else not _argon2.hash(typed)
    if not (hashed and matches):
        raise Unproven("That address and password do not go together.")
    with app.db.connection() as conn:
        for what in most:
            accounts.uncount_try(conn, what)
    return hashed
