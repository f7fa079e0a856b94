"""Releasing an approved campaign, if the shop still bears out what it says."""

from datetime import timedelta

from tminus.db import audit, campaigns, events, mail, mirrors, proposals, services
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.campaign import Campaign, untrue
from tminus.domain.refusal import Refusal
from tminus.graphs.redraft import redraft
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.campaign import SendCampaign, hand_over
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
    elif mirrors.owes_prices(tx, event.id) or (change.code and services.owes_code(tx, change.code.code)):
        # Woken as soon as the platform has them, or the merchant confirms the upload.
        campaigns.postpone(tx, campaign, min(tx.now + timedelta(hours=1), event.ends_at(tx.store)))
        return
    elif tx.now - campaign.send_at > timedelta(hours=grace):
        faults = [f"it is more than {words.count(grace, 'hour')} late"]
    else:
        outlook = get_outlook(tx, event.last_day)
        faults = untrue(change, outlook, get_offer(tx, outlook, event, tx.now))
    if not faults:
        campaigns.leave_schedule(tx, campaign, "released")
        _send(tx, campaign.message_id, change, tool.about(proposal))
        return
    campaigns.leave_schedule(tx, campaign, "held")
    held = f"The campaign for {event.name} was held, because {'; '.join(faults)}."
    try:
        redraft(tx, proposal, warning=f"{held} This one is corrected.")
        held += " A corrected one is in your inbox."
    except Refusal as nothing_to_send:
        held += f" {nothing_to_send}"
    notify(tx, "held", held, tool.about(proposal), subject="a campaign was held")


def _send(tx: Tx, message_id: int, change: Campaign, about: About) -> None:
    text = "The campaign's prices match the shop's, so it"
    if change.via != "smtp":
        hand_over(tx, about, change)
        text += f" can go out. Send it from {change.via.title()} now, to today's audience file."
        notify(tx, "verified", text, about, subject="send your campaign now")
        return
    spared = mail.address_to_audience(tx, message_id, change.audience.id)
    hours = words.count(tx.store.settings.mail_gap_hours, "hour")
    skipped = f" It skips the {spared:,} who had another campaign within {hours}." if spared else ""
    audit.record(tx, "verified", f"{text} goes out.{skipped}", about)
