"""Releasing an approved campaign, if the shop still bears out what it says."""

from datetime import timedelta

from tminus.db import audit, campaigns, catalogue, events, mail, proposals
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.campaign import untrue
from tminus.domain.refusal import Refusal
from tminus.graphs.redraft import redraft
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.campaign import SendCampaign, get_claim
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
        featured = catalogue.by_id(tx, [line.product_id for line in change.lines])
        faults = untrue(change, featured, get_claim(tx, event, tx.now), tx.store.currency)
    if not faults:
        campaigns.set_status(tx, campaign, "released")
        mail.address_to_audience(tx, campaign.message_id, change.audience_id)
        audit.record(tx, "verified", "The campaign's prices match the shop's, so it goes out.", tool.about(proposal))
        return
    campaigns.set_status(tx, campaign, "held")
    held = f"The campaign for {event.name} was held, because {'; '.join(faults)}."
    try:
        redraft(tx, proposal, warning=f"{held} This one is corrected.")
        held += " A corrected one is in your inbox."
    except Refusal as nothing_to_send:
        held += f" {nothing_to_send}"
    notify(tx, "held", held, tool.about(proposal), subject="a campaign was held")
