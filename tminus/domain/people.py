"""A store's people, and what may be typed about them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from tminus.domain import words
from tminus.domain.money import Currency
from tminus.domain.refusal import Refusal
from tminus.domain.rights import Role

LONGEST_NAME = 80
SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 200


@dataclass(frozen=True)
class Member:
    id: int
    email: str
    name: str
    role: Role
    spending_limit: Decimal | None
    joined: bool

    def may_spend(self, amount: Decimal) -> bool:
        return self.joined and self.role != "viewer" and (self.spending_limit is None or amount <= self.spending_limit)


def email_key(typed: str) -> str:
    return words.one_line(typed).lower()


def read_email(typed: str) -> str:
    email = email_key(typed)
    if not (words.is_address(email) and email.isascii()):
        raise Refusal(f'"{email[:300]}" is not an email address.')
    return email


def read_name(typed: str, email: str) -> str:
    name = words.one_line(typed) or email.partition("@")[0][:LONGEST_NAME]
    if len(name) > LONGEST_NAME:
        raise Refusal(f"A name may have {LONGEST_NAME} characters at most.")
    return name


def refuse_namesake(name: str, email: str, people: Iterable[Member]) -> None:
    """The audit log knows people by their names."""
    if any(each.name.casefold() == name.casefold() and each.email != email for each in people):
        raise Refusal(f'Somebody in this store is called "{name}" already. Add a surname or an initial.')


def read_limit(typed: str, role: Role, currency: Currency) -> Decimal | None:
    text = typed.strip()
    if not text:
        return None
    if role != "approver":
        raise Refusal("Only an approver has a spending limit. Leave it empty.")
    # 1.000 and 1,000 are each a thousand to some people, and one to others.
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,2})?", text):
        raise Refusal(f'"{words.one_line(text)[:40]}" is not an amount. Write it like 2500 or 2500.50.')
    return currency.exact(Decimal(text))


def password_key(typed: str) -> bytes:
    """Phones and desktops compose accented letters differently."""
    return unicodedata.normalize("NFKC", typed).encode(errors="replace")


def check_new_password(typed: str, email: str) -> None:
    if not SHORTEST_PASSWORD <= len(typed) <= LONGEST_PASSWORD:
        raise Refusal(f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters. A few words will do.")
    plain = typed.strip().lower()
    runs = "01234567890123456789 abcdefghijklmnopqrstuvwxyz qwertyuiopasdfghjklzxcvbnm"
    if len(set(plain)) < 5 or plain in email or plain in runs or re.fullmatch(r"password[\d\W]*", plain):
        raise Refusal("That password is among the first that anybody would try. A few words will do.")
