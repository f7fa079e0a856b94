"""From changed rows to the patches of a case, leaving out what no replay reads."""

import json
from collections import Counter
from collections.abc import Mapping

from tminus.db.past import Changes, Row, Rows, Table, key_of
from tminus.domain.traces import alias, without_keys
from tminus.evals.cases import Patch, Sheet

KEY_LENGTH = 32
_SLIMMED: dict[str, Row] = {
    "messages": {"text": "", "html": None, "attachments": {}},
    "outside_servers": {"place": ""},
    "shop_orders": {"details": None},
    "carts": {"browsers": []},
}


def slim(table: str, row: Row) -> Row:
    if "visitor" in row:
        row = json.loads(without_keys(json.dumps(row))) | (
            {"visitor": alias(row["visitor"])} if row.get("visitor") else {}
        )
    if column := {"customer_orders": "sold_as", "order_lines": "order_id"}.get(table):
        # An order placed in the storefront is known by its key.
        return row | {column: without_keys(row[column])} if len(row[column] or "") == KEY_LENGTH else row
    if table == "runs":
        return row | {"interrupt_id": row["interrupt_id"] and "waiting"}
    if table == "proposals":
        return row | {"evidence": row["evidence"] | {"charts": []}}
    return row | _SLIMMED.get(table, {})


def between(tables: Mapping[str, Table], old: Rows, new: Rows) -> Changes:
    changes: Changes = {}
    for name in sorted({*old, *new}):
        then, now = ([(key_of(tables[name], row), row) for row in rows.get(name, ())] for rows in (old, new))
        if not tables[name].has_twins:
            before, after = dict(then), dict(now)
            changes[name] = [(before.get(key), after.get(key)) for key in before | after]
            continue
        gained, rows = Counter(key for key, _ in now), dict(then + now)
        gained.subtract(key for key, _ in then)
        changes[name] = [(rows[key], None) for key in (-gained).elements()]
        changes[name] += [(None, rows[key]) for key in gained.elements()]
    return changes


def patches(tables: Mapping[str, Table], changes: Changes) -> dict[str, Patch]:
    found = {}
    for name, changed in changes.items():
        key = tables[name].key
        added = [new for old, new in changed if new and not old]
        if name == "audit":
            # Nothing names an entry, so the replay numbers them itself.
            added = [{column: value for column, value in row.items() if column != "id"} for row in added]
        patch = Patch(
            remove=[{column: old[column] for column in key} for old, new in changed if old and not new],
            change=[
                {column: value for column, value in new.items() if column in key or value != old.get(column)}
                for old, new in changed
                if old and new and old != new
            ],
            add=Sheet.of(added) if added else None,
        )
        if patch.remove or patch.change or patch.add:
            found[name] = patch
    return found


def numbers(tables: Mapping[str, Table], changes: Changes) -> dict[str, int]:
    """The first number that each table gave to a new row."""
    given = {
        name: [new[serial] for old, new in changed if new and not old]
        for name, changed in changes.items()
        if (serial := tables[name].serial) and name != "audit"
    }
    return {name: min(found) for name, found in given.items() if found}
