"""Steering an event's sale and its mail by hand."""

from dataclasses import replace

from tminus.actions.catch_up import catch_up
from tminus.actions.decisions import Decided
from tminus.actions.forms import submit
from tminus.app import App
from tminus.connectors import letters
from tminus.db import audit, campaigns, events, mail, proposals
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.refusal import Conflict, Refusal
from tminus.graphs.deadlines import fresh_deadline
from tminus.graphs.resume import start_write
from tminus.tools.campaign import SendCampaign, draft_campaign
from tminus.tools.discount_code import SetDiscountCode, read_code
from tminus.tools.end_sale import EndSale, all_of_it
from tminus.tools.stop_campaign import Stop, StopCampaign
from tminus.tools.tell import owner_address


def end_sale(app: App, who: Visitor, event_id: str) -> Decided:
    return submit(app, who, EndSale(), lambda tx: (all_of_it(tx, event_id), event_id))


def set_code(app: App, who: Visitor, event_id: str, code: str, percent: str) -> Decided:
    change = read_code(event_id, code, percent)
    return submit(app, who, SetDiscountCode(), lambda tx: (change, events.get(tx, event_id).id))


def draft_reminder(app: App, who: Visitor, event_id: str) -> Decided:
    """To the audience of the approved mail, as it is today."""
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        event, approved = events.get(tx, event_id), campaigns.of_event(tx, event_id)
        if not approved or event.status != "planned" or event.last_day < tx.today:
            raise Conflict(f"A last-day reminder follows an approved mail, and {event.name} has none to follow.")
        if any(each.kind == SendCampaign.kind and each.status == "open" for each in proposals.of_event(tx, event_id)):
            raise Conflict("A mail for this event is waiting in the inbox. Decide that first.")
        tool = SendCampaign()
        draft = draft_campaign(tx, event, "reminder", tool.terms(proposals.get(tx, approved[0].proposal_id)).wishes)
        deadline = max(draft.change.send_at, fresh_deadline(tx, event_id))
        proposal_id = start_write(tx, tool, draft, deadline, event_id, by=who.person)
    return Decided(proposal_id, "open", "The reminder is drafted, and waits for your approval.")


def send_test(app: App, who: Visitor, proposal_id: str) -> str:
    """Only ever to the owner, so that a test cannot be a way to mail anyone unapproved."""
    with app.db.write(who.store_id) as tx:
        tool, proposal, address = SendCampaign(), proposals.get(tx, proposal_id), owner_address(tx)
        if proposal.kind != tool.kind:
            raise Refusal(f"Proposal {proposal_id} is not a campaign.")
        if address is None:
            raise Refusal("A test goes to owner_email, which is not set.")
        letter = letters.campaign(tx.store, tool.change(tx, proposal))
        mail.address_to(tx, mail.write(tx, "test", replace(letter, subject=f"[Test] {letter.subject}")), address)
        audit.record(tx, "tested", f"Asked for a test mail to {address}.", tool.about(proposal), who.person)
    catch_up(app, who.store_id)
    return f"A test is {'in the outbox, addressed' if tx.store.rehearsal else 'on its way'} to {address}."


def stop_sending(app: App, who: Visitor, message_id: int) -> Decided:
    def fill_in(tx: Tx) -> tuple[Stop, str]:
        if campaign := campaigns.of_message(tx, mail.get(tx, message_id).id):
            return Stop(campaign_id=campaign.id), campaign.event_id
        raise Conflict("That message is not a campaign that is going out.")

    return submit(app, who, StopCampaign(), fill_in)
