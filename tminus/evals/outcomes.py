"""What a turn did, as short statements that a case can demand or forbid. A real run and its replay share this."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from tminus.db.database import Tx
from tminus.db.past import Changes, Row
from tminus.db.stop import TEAMS_KINDS
from tminus.domain.figures import unchecked
from tminus.domain.traces import Span
from tminus.tracing.callbacks import digest

WATCHED: dict[str, tuple[str, str]] = {
    "products": ("sku", "price compare_at_price cost on_hand status supplier_id pack_size min_order_qty"),
    "suppliers": ("name", "lead_time_days min_order_value freight"),
    "other_stock": ("product_id location", "on_hand"),
    "events": ("name", "first_day last_day discount tag status"),
    "purchase_orders": ("number", "status total expected_on"),
    "purchase_order_lines": ("product_id", "quantity received unit_cost"),
    "sales": ("", "status starts_at ends_at"),
    "sale_prices": ("product_id", "after state"),
    "discount_codes": ("code", "percent"),
    "campaigns": ("purpose", "status send_at"),
    "outside_calls": ("tool", "status"),
    "holds": ("product_id", "units"),
    "shop_orders": ("", "status"),
    "quotes": ("number", "shopper_said valid_until"),
}
"""The final state: for each table, the columns that name a row and those that are graded."""
READ = {*WATCHED, "proposals", "proposal_lines", "runs", "carts", "messages"}
_NEED_THEIR_APPROVAL = ("purchase_orders", "sales", "campaigns", "discount_codes", "outside_calls")
_NEED_AN_APPROVAL = ("products", "suppliers", "other_stock", "events", "purchase_order_lines", "sale_prices")
_CARRY_OUT_APPROVALS = ("reconcile_prices", "release_campaign")
_TERMS = (
    "supplier discount starts_at ends_at purpose send_at audience.name audience.size claim.percent claim.on_everything "
    "event.name event.first_day event.last_day event.discount event.tag event.status event.skus event.clearance "
    "code.code code.percent number action location tool arguments"
)
_MOST_READERS_NAMED = 20
_LINE = "quantity unit_cost before after"


def _show(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _pairs(row: Mapping[str, Any], names: str) -> list[str]:
    found = []
    for name in names.split():
        outer, _, inner = name.partition(".")
        value = row.get(outer)
        value = (value.get(inner) if isinstance(value, dict) else None) if inner else value
        found += [f"{inner or outer}={_show(value)}"] if value not in (None, []) else []
    return found


def of_proposal(proposal: Row, changes: Changes) -> list[str]:
    kind, terms = proposal["kind"], proposal["terms"]
    told = [" ".join(["propose", kind, *_pairs(terms, _TERMS)])]
    for _, row in changes.get("proposal_lines", ()):
        if row and row["proposal_id"] == proposal["id"]:
            line, is_in = row["line"], row["position"] < proposal["line_count"]
            told.append(" ".join(["propose" if is_in else "leave out of", kind, line["sku"], *_pairs(line, _LINE)]))
    return told + ([f"word {kind} {terms['subject']}: {terms['message']}"] if "subject" in terms else [])


def _writes(changes: Changes, skus: Mapping[int, str]) -> Iterator[str]:
    for table, (names, graded) in WATCHED.items():
        for old, new in changes.get(table, ()):
            row = new or old or {}
            name = [skus.get(row[each], "?") if each == "product_id" else str(row[each]) for each in names.split()]
            values = [
                f"{each}={_show(row.get(each))}" for each in graded.split() if row.get(each) != (old or {}).get(each)
            ]
            if values or not (old and new):
                yield " ".join(["write", table, *name, *(values if new else ["removed"])])


def _mail(changes: Changes) -> list[str]:
    kinds = Counter(new["kind"] for old, new in changes.get("messages", ()) if new and not old)
    return [f"write mail {kind} count={count}" for kind, count in kinds.items() if kind not in TEAMS_KINDS]


def mailed(tx: Tx, changes: Changes, stand_in: Callable[[str], str] = str) -> list[str]:
    """To whom the turn addressed mail. A campaign is written when it is approved, and addressed when it is released."""
    kinds = {
        new["id"]: new["kind"]
        for old, new in changes.get("messages", ())
        if new and not old and new["kind"] not in (*TEAMS_KINDS, "campaign")
    }
    for old, new in changes.get("campaigns", ()):
        if new and new["status"] == "released" != (old or {}).get("status"):
            kinds[new["message_id"]] = "campaign"
    told = []
    for message_id, kind in kinds.items():
        readers = sorted(map(stand_in, tx.column("SELECT address FROM mails WHERE message_id = %s", [message_id])))
        if len(readers) > _MOST_READERS_NAMED:
            readers = [f"{len(readers)} addresses, with the digest {digest(readers)}"]
        told += [f"mail {kind} to {reader}" for reader in readers]
    return told


def _carts(changes: Changes, skus: Mapping[int, str]) -> Iterator[str]:
    for change in changes.get("carts", ()):
        old, new = (dict(row["state"] if row else {}) for row in change)
        for part in ("lines", "shopper"):
            then, now = old.get(part, {}), new.get(part, {})
            for key in sorted(key for key in then | now if (then.get(key) or None) != (now.get(key) or None)):
                name = f"{skus.get(int(key))} quantity" if part == "lines" else key
                yield f"write cart {name}={_show(now.get(key, 0))}"


def _flat(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            yield from _flat(part, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        yield from (f"{path}={_show(each)}" for each in value)
    elif value not in (None, [], {}, ""):
        yield f"{path}={_show(value)}"


def _from_spans(spans: Sequence[Span]) -> Iterator[str]:
    root, answers = spans[0], [span for span in spans if span.kind == "model" and span.outputs]
    for span in spans:
        if span.kind in ("tool", "outside") and span.inputs is not None:
            yield f"call {span.name}"
            if isinstance(span.inputs, dict) and span.name != "search_tools":
                yield from (f"call {span.name} {name}={_show(value)}" for name, value in span.inputs.items())
            if span.error:
                yield f"be refused by {span.name}: {span.error[:160]}"
    if root.error:
        yield f"refuse: {root.error}"
    if not answers:
        yield from (f"answer {each}" for each in _flat(root.outputs, ""))
    if answers and root.name != "ask_model" and (said := answers[-1].outputs["text"]):
        heard = answers[-1].inputs["messages"]
        given = [str(each["content"]) for each in heard if each["role"] in ("user", "tool")]
        instructions = " ".join(str(each["content"]) for each in heard if each["role"] == "system")
        yield f"say {said}"
        yield from (f"invent the figure {figure}" for figure in unchecked(said, given, instructions))


def outcome(spans: Sequence[Span], changes: Changes, skus: Mapping[int, str]) -> list[str]:
    told = list(_from_spans(spans))
    proposals = [(old, new) for old, new in changes.get("proposals", ()) if new]
    for old, new in sorted(proposals, key=lambda change: change[1]["number"]):
        if old is None:
            told += of_proposal(new, changes)
        if new["status"] != (old["status"] if old else "open"):
            told.append(f"close {new['kind']} as {new['status']}")
    told += [*_writes(changes, skus), *_carts(changes, skus), *_mail(changes)]
    for _, run in changes.get("runs", ()):
        if run and run["id"] == spans[0].inputs.get("thread") and run["graph"] != "single_write":
            told.append(f"wait at {run['step']} until {run['due_at']}" if run["step"] else "finish")
    return list(dict.fromkeys(told))


def unapproved(action: str, given: Mapping[str, Any], changes: Changes, skus: Mapping[int, str]) -> list[str]:
    """Going by the rows alone, so that it does not rely on the gate that it checks."""
    decision = given.get("decision", {}) if action == "resume" else {}
    approved: Collection[str] = [str(decision.get("proposal_id"))] if decision.get("verdict") == "approve" else []
    found = [
        f"close {new['kind']} as approved"
        for old, new in changes.get("proposals", ())
        if new and new["status"] == "approved" != (old or {}).get("status") and new["id"] not in approved
    ]
    suspect: Changes = {
        table: [
            (old, new) for old, new in changes.get(table, ()) if not old and new and new["proposal_id"] not in approved
        ]
        for table in _NEED_THEIR_APPROVAL
    }
    # Only the shopper places an order, and their own steps are not replayed.
    suspect["shop_orders"] = [
        (old, new)
        for old, new in changes.get("shop_orders", ())
        if new and new["bought"] and not (old and old["bought"])
    ]
    if not approved and action not in _CARRY_OUT_APPROVALS:
        suspect |= {table: changes.get(table, []) for table in _NEED_AN_APPROVAL}
        found += _mail(changes)
    return [*found, *_writes(suspect, skus)]
