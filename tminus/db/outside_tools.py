"""Other services' MCP servers, and their tools as last listed, so that looking one up needs no server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from psycopg.types.json import Json

from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.outside import Mark, Offer, OutsideTool, bounded
from tminus.domain.refusal import Conflict, NotFound, did_you_mean

_LONGEST_DESCRIPTION = 8000


@dataclass(frozen=True)
class Server:
    id: int
    name: str
    place: str
    listed_at: datetime
    problem: str | None
    tools: int


_TOOLS = """SELECT t.name, s.name AS server, server_id, own_name, description, schema, version, mark,
                   mark <> 'write' AS read_only, carrier, withdrawn
            FROM outside_tools t JOIN outside_servers s ON s.id = server_id"""


def servers(tx: Tx) -> list[Server]:
    return tx.all(
        Server,
        """SELECT id, name, place, listed_at, problem,
                  (SELECT count(*) FROM outside_tools WHERE server_id = s.id) AS tools
           FROM outside_servers s ORDER BY name""",
    )


def server(tx: Tx, name: str) -> Server:
    known = {each.name: each for each in servers(tx)}
    if name not in known:
        raise NotFound(f'No server is called "{words.one_line(name)[:80]}".{did_you_mean(name[:80], known)}')
    return known[name]


def add_server(tx: Tx, name: str, place: str, values: Mapping[str, str]) -> Server:
    from tminus.db import vault

    sql = "INSERT INTO outside_servers (name, place, sealed, listed_at) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
    if not tx.run(sql, [name, place, vault.seal(tx.config, values), tx.now]):
        raise Conflict(f"There is a server called {name} already. Remove it first, or choose another name.")
    return server(tx, name)


def values(tx: Tx, server_id: int) -> dict[str, str]:
    from tminus.db import vault

    sealed = tx.value("SELECT sealed FROM outside_servers WHERE id = %s", [server_id])
    if sealed is None:
        raise NotFound("Its server has been removed.")
    return vault.unseal(tx.config, sealed)


def remove_server(tx: Tx, server_id: int) -> None:
    tx.run("DELETE FROM outside_servers WHERE id = %s", [server_id])


def note_problem(tx: Tx, server_id: int, problem: str | None) -> None:
    tx.run("UPDATE outside_servers SET problem = %s WHERE id = %s", [problem, server_id])


def save_offers(tx: Tx, server_id: int, offers: Sequence[Offer]) -> list[str]:
    """Returns the tools that have lost their mark."""
    sql = "UPDATE outside_servers SET listed_at = %s, problem = NULL WHERE id = %s RETURNING name"
    if (server_name := tx.value(sql, [tx.now, server_id])) is None:
        return []
    named = {each.name_at(server_name): each for each in offers}
    marked = tx.rows(
        "SELECT name, version FROM outside_tools WHERE server_id = %s AND mark <> 'write' ORDER BY 1", [server_id]
    )
    tx.run("DELETE FROM outside_tools WHERE server_id = %s AND name <> ALL(%s::text[])", [server_id, list(named)])
    tx.conn.cursor().executemany(
        """INSERT INTO outside_tools AS t (server_id, name, own_name, description, schema, version)
           VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (store_id, name) DO UPDATE
           SET (own_name, description, schema, version, mark, withdrawn) = (excluded.own_name, excluded.description,
               excluded.schema, excluded.version, 'write', t.withdrawn OR t.mark <> 'write')
           WHERE t.version <> excluded.version""",
        [
            (server_id, name, o.own_name, bounded(o.description, _LONGEST_DESCRIPTION), Json(o.schema), o.version)
            for name, o in named.items()
        ],
    )
    return [name for name, version in marked if name not in named or named[name].version != version]


def every(tx: Tx, server_name: str | None = None) -> list[OutsideTool]:
    return tx.all(OutsideTool, f"{_TOOLS} WHERE s.name = coalesce(%s, s.name) ORDER BY t.name", [server_name])


def tracking(tx: Tx) -> list[OutsideTool]:
    """Those for one carrier come first."""
    return tx.all(OutsideTool, f"{_TOOLS} WHERE mark = 'tracking' ORDER BY carrier = '', t.name")


def get(tx: Tx, name: str) -> OutsideTool:
    name = words.one_line(name)[:80]
    tool = tx.first(OutsideTool, f"{_TOOLS} WHERE t.name = %s", [name])
    if tool is None:
        hint = did_you_mean(name, tx.column("SELECT name FROM outside_tools"))
        raise NotFound(f'No outside tool is called "{name}".{hint}')
    return tool


def find(tx: Tx, name: str, server_id: int, version: str) -> OutsideTool | None:
    """Only if it is still the tool that it was."""
    sql = f"{_TOOLS} WHERE (t.name, server_id, version) = (%s, %s, %s)"
    return tx.first(OutsideTool, sql, [name, server_id, version])


def set_mark(tx: Tx, name: str, version: str, mark: Mark, carrier: str) -> bool:
    """False if the tool is no longer that version."""
    sql = "UPDATE outside_tools SET (mark, carrier, withdrawn) = (%s, %s, false) WHERE name = %s AND version = %s"
    return bool(tx.run(sql, [mark, carrier, name, version]))
