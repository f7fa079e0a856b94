"""The write tool that calls another service's tool."""

import json

from pydantic import computed_field

from tminus.db import outside_calls, outside_tools
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.outside import Outcome, bounded
from tminus.domain.proposal import Change, Draft, Evidence, Line, Preview, Proposal
from tminus.domain.refusal import Conflict
from tminus.tools.write import WriteTool


class OutsideCall(Change[Line]):
    tool: str
    server_id: int
    version: str
    arguments: str
    """As JSON text, which the database leaves exactly as it is."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def shown(self) -> list[tuple[str, str]]:
        """Each argument's name and value, for a person to read."""
        from tminus.domain.outside_arguments import visible

        return [
            (visible(name), visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)))
            for name, value in json.loads(self.arguments).items()
        ]


def draft_call(tx: Tx, name: str, arguments: object) -> Draft[OutsideCall]:
    from tminus.domain.outside_arguments import exact

    tool = outside_tools.get(tx, name)
    change = OutsideCall(
        tool=tool.name, server_id=tool.server_id, version=tool.version, arguments=exact(tool, arguments)
    )
    told = [f"In the words of {tool.server}: “{bounded(words.one_line(tool.description), 600)}”"]
    return Draft(change, Evidence(notes=told if tool.description else []))


class CallOutsideTool(WriteTool[OutsideCall]):
    name = "call_outside_tool"
    kind = "outside_call"
    needs_lines = False
    arguments = OutsideCall

    def preview(self, tx: Tx, change: OutsideCall) -> Preview:
        tool = outside_tools.get(tx, change.tool)
        place = outside_tools.server(tx, tool.server).place
        return Preview(
            title=f"Use {words.one_line(tool.own_name)[:80]} at {tool.server}",
            summary=f"One call to {place}, with {words.count(len(change.shown), 'argument')}.",
            cannot_be_undone="T-Minus cannot undo this, and your store's limits do not apply to what the tool does.",
        )

    def check(self, tx: Tx, change: OutsideCall) -> None:
        if outside_tools.find(tx, change.tool, change.server_id, change.version) is None:
            raise Conflict(f"{change.tool} has changed or gone since this was proposed. Reject it, and ask again.")

    def apply(self, tx: Tx, proposal: Proposal, change: OutsideCall) -> str:
        call_id = outside_calls.add(tx, proposal.id, change.server_id, change.tool)
        if not tx.store.rehearsal:
            return f"The call of {change.tool} goes out once."
        rehearsed = Outcome("done", f"This is a rehearsal, so {change.tool} was not called, and nothing was sent.")
        outside_calls.finish(tx, call_id, rehearsed)
        return rehearsed.text
