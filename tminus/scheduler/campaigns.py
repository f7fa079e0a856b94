"""Releasing an approved campaign, if the shop still bears out what it says."""

from datetime import timedelta

from tminus.db import audit, campaigns, events, mail, proposals
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.campaign import untrue
from tminus.domain.refusal import Refusal
from tminus.graphs.redraft import redraft
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.campaign import SendCampaign
from tminus.tools.evidence import get_offer, get_outlook
from tminus.tools.tell import notify


def release(tx: Tx, campaign_id: int) -> None:
    """The caller holds the store's write lock."""
    reconcile_prices(tx)
    campaign, tool = campaigns.get(tx, campaign_id), SendCampaign()
    proposal, event = proposals.get(tx, campaign.proposal_id), events.get(tx, campaign.event_id)
    change, grace = tool.change(tx, proposal), tx.store.settings.mail_grace_hours
    if tx.now >= event.ends_at(tx.store):
        faults = ["the event is over"]
    elif tx.now - campaign.send_at > timedelta(hours=grace):
        faults = [f"it is more than {words.count(grace, 'hour')} late"]
    else:
        outlook = get_outlook(tx, event.last_day)
        faults = untrue(change, outlook, get_offer(tx, outlook, event, tx.now))
    if not faults:
        campaigns.leave_schedule(tx, campaign, "released")
        mail.address_to_audience(tx, campaign.message_id, change.audience.id)
        audit.record(tx, "verified", "The campaign's prices match the shop's, so it goes out.", tool.about(proposal))
        return
    campaigns.leave_schedule(tx, campaign, "held")
    held = f"The campaign for {event.name} was held, because {'; '.join(faults)}."
    try:
        redraft(tx, proposal, warning=f"{held} This one is corrected.")
        held += " A corrected one is in your inbox."
    except Refusal as nothing_to_send:
        held += f" {nothing_to_send}"
    notify(tx, "held", held, tool.about(proposal), subject="a campaign was held")
