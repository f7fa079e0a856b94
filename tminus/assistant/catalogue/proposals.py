"""Tools for proposals. Deciding one is not among them."""

from functools import partial

from tminus.assistant.arguments import ProposalId, Skip, Text
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, proposes, reads
from tminus.db import proposals
from tminus.db.database import Tx
from tminus.domain.refusal import Conflict
from tminus.graphs.redraft import redraft, refuse_unless_draftable, start_undoing
from tminus.tools import views
from tminus.tools.pinned import WRITE_TOOLS


@reads("pending waiting approval approve sign off review decision to do attention need me queue deadline")
def list_proposals(tx: Tx, skip: Skip = 0) -> Found:
    """The inbox: proposals that wait for the merchant, the nearest deadline first. Use it for what needs deciding.

    Not for past decisions: use search_audit_log.
    """
    found = proposals.inbox(tx, skip, MOST_ROWS + 1)
    rows = [pick(each, "id kind title event decide_by worth") for each in found]
    return Found("Waiting for a decision." if rows else "Nothing waits for a decision.", rows)


@reads("explain why reason reasoning details suggested draft recommendation worked out")
def get_proposal(tx: Tx, proposal_id: ProposalId, search: Text = "", skip: Skip = 0) -> Found:
    """One proposal, with its evidence and the arithmetic of each line. Use it to explain a quantity or a price. A
    search also finds products that were left out.

    Not for finding one: use list_proposals.
    """
    view = views.get_proposal(tx, proposal_id, skip, MOST_ROWS + 1, search)
    columns = WRITE_TOOLS[view.kind].columns
    rows = [
        {"sku": line["sku"], "title": line["title"]}
        | dict(zip(columns.names, columns.cells(line, tx.store.currency), strict=True))
        | {"why": line["why"]}
        for line in view.lines
    ]
    facts = pick(view, "status event decide_by decided_by reason replaced_by worth line_count left_out_count")
    left_out = [f"Left out: {line['sku']}. {line['why']}" for line in view.left_out[:3] if search]
    notes = [*left_out, *view.warnings, *(group.text for group in view.groups), *view.evidence][:4]
    return Found(f"{view.title}. {view.summary}", rows, facts, notes)


@proposes("reverse revert roll back take back mistake accident wrong")
def propose_undo(tx: Tx, proposal_id: ProposalId) -> Start:
    """Proposes the inverse of an approved proposal. Use it to undo a change, with its id from search_audit_log.

    Not for one that still waits: the merchant rejects that, and list_proposals shows it.
    """
    return partial(start_undoing, tx, proposals.get(tx, proposal_id))


@proposes("redo retry regenerate recreate resubmit revive missed lapsed fresh")
def propose_redraft(tx: Tx, proposal_id: ProposalId) -> Start:
    """Drafts an expired or rejected order, price change or campaign again from today's figures. Use it to try again.

    Not for one that was approved: use propose_undo.
    """
    old = proposals.get(tx, proposal_id)
    refuse_unless_draftable(tx, old)
    if old.status == "open":
        raise Conflict(f"Proposal {old.id} still waits. Ask the merchant to decide or refresh it.")
    return partial(redraft, tx, old)
