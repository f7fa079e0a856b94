"""A proposal, as text."""

from decimal import Decimal

from tminus.cli.session import table
from tminus.domain.store import Store
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.views import ProposalView


def describe(view: ProposalView, store: Store) -> list[str]:
    state = f"decide by {store.show_time(view.decide_by)}" if view.status == "open" else view.status
    lines = [f"{view.title} ({view.event or 'everyday'}): {state}", view.summary]
    lines += [f"{store.currency.show(Decimal(view.worth))} {view.worth_label}"] if view.worth else []
    lines += [text for text in (view.waiting_costs, view.cannot_be_undone, view.terms.get("message")) if text]
    lines += [view.still_to_approve] if view.still_to_approve else []
    lines += ["", "Exactly what is sent:", view.terms["arguments"]] if view.kind == "outside_call" else []
    if view.figures:
        lines += [
            "",
            *table(
                ("", "Doing nothing", "With this"), ((each.label, each.without, each.with_it) for each in view.figures)
            ),
        ]
    notes = [*(group.text for group in view.groups), *view.evidence]
    lines += ["", *(f"! {text}" for text in view.warnings), *(f"- {text}" for text in notes)]
    lines += [f"+ {each.text} (tminus edit {view.id} --take-suggestion)" for each in view.suggestions]
    columns = WRITE_TOOLS[view.kind].columns
    rows = [
        (
            each["sku"],
            each["title"][:32],
            *columns.cells(each, store.currency),
            f"{each['flag']}! {each['why']}" if each["flag"] else each["why"],
        )
        for each in view.lines
    ]
    if rows:
        lines += ["", *table(("SKU", "Product", *columns.names, "Why"), rows)]
    if view.left_out:
        lines += [
            "",
            *table(
                ("Left out", "Product", "Why"),
                ((each["sku"], each["title"][:32], each["why"]) for each in view.left_out),
            ),
        ]
    if folded := view.line_count + view.left_out_count - len(view.lines) - len(view.left_out):
        lines.append(f"{folded:,} more rows: add --all.")
    lines += ["", *(f"{store.show_time(each.at)}, {each.actor}: {each.text}" for each in view.history)]
    return lines + [f"{each.name}: tminus artifact {each.id}" for each in view.artifacts]
