"""Who belongs to a store, and who has given the first of two approvals."""

from collections.abc import Collection
from decimal import Decimal

from tminus.db.database import Tx
from tminus.domain.people import Member
from tminus.domain.refusal import NotFound
from tminus.domain.rights import Role

_MEMBERS = "SELECT id, email, name, role, spending_limit, joined FROM members"


def every(tx: Tx) -> list[Member]:
    return tx.all(Member, f"{_MEMBERS} ORDER BY id")


def find(tx: Tx, email: str) -> Member | None:
    return tx.first(Member, f"{_MEMBERS} WHERE email = %s", [email])


def get(tx: Tx, email: str) -> Member:
    if member := find(tx, email):
        return member
    raise NotFound(f'Nobody in this store has the address "{email}". `tminus people list` shows who does.')


def save(tx: Tx, email: str, name: str, role: Role, spending_limit: Decimal | None) -> None:
    tx.run(
        """INSERT INTO members (email, name, role, spending_limit) VALUES (%s, %s, %s, %s)
           ON CONFLICT (store_id, email) DO UPDATE
           SET (name, role, spending_limit) = (excluded.name, excluded.role, excluded.spending_limit)""",
        [email, name, role, spending_limit],
    )


def join(tx: Tx, email: str, name: str) -> None:
    tx.run("UPDATE members SET joined = true, name = %s WHERE email = %s", [name, email])


def remove(tx: Tx, email: str) -> None:
    """Their credentials go with them."""
    tx.run("DELETE FROM members WHERE email = %s", [email])


def first_approvals(tx: Tx, proposal_id: str) -> dict[str, str]:
    """By email, the name under which each was given."""
    return dict(tx.rows("SELECT email, actor FROM first_approvals WHERE proposal_id = %s", [proposal_id]))


def approved_once(tx: Tx, proposal_ids: Collection[str]) -> list[str]:
    return tx.column("SELECT proposal_id FROM first_approvals WHERE proposal_id = ANY(%s)", [list(proposal_ids)])


def add_first_approval(tx: Tx, proposal_id: str, email: str, actor: str) -> None:
    tx.run("INSERT INTO first_approvals (proposal_id, email, actor) VALUES (%s, %s, %s)", [proposal_id, email, actor])


def void_first_approvals(tx: Tx, email: str, role: Role, spending_limit: Decimal | None) -> None:
    """Those that this role and limit would not allow."""
    tx.run(
        """DELETE FROM first_approvals a USING proposals p
           WHERE email = %s AND p.id = a.proposal_id AND (%s = 'viewer' OR (p.preview->>'worth')::numeric > %s)""",
        [email, role, spending_limit],
    )
