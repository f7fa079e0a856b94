"""Releasing an approved campaign, if the shop still bears out what it says."""

from datetime import timedelta

from tminus.db import audit, campaigns, events, mail, mirrors, orders, proposals, sales, services, stop, sync
from tminus.db.audit import About
from tminus.db.campaigns import ApprovedCampaign
from tminus.db.database import Lock, Tx
from tminus.domain import words
from tminus.domain.campaign import Campaign, untrue
from tminus.domain.proposal import Proposal
from tminus.domain.refusal import Refusal
from tminus.graphs.redraft import redraft
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.campaign import SendCampaign, hand_over
from tminus.tools.evidence import get_offer, get_outlook
from tminus.tools.tell import notify

STILL_FRESH = timedelta(minutes=10)


def release(tx: Tx, campaign_id: int) -> None:
    """The caller holds the store's write lock."""
    if stop.holds(tx, "campaigns", campaign_id):
        return
    reconcile_prices(tx)
    campaign = campaigns.get(tx, campaign_id)
    proposal, event = proposals.get(tx, campaign.proposal_id), events.get(tx, campaign.event_id)
    change, over = SendCampaign().change(tx, proposal), event.ends_at(tx.store)
    if tx.now < over and (mirrors.owes_prices(tx, event.id) or _waits_for_its_code(tx, change)):
        # Woken as soon as the platform has them, or the merchant confirms the upload.
        campaigns.postpone(tx, campaign, min(tx.now + timedelta(hours=1), over))
    elif faults := _faults(tx, campaign, change):
        campaigns.leave_schedule(tx, campaign, "held")
        _ask_again(tx, proposal, faults)
    else:
        campaigns.leave_schedule(tx, campaign, "released")
        _send(tx, campaign.message_id, change, SendCampaign().about(proposal))


def _waits_for_its_code(tx: Tx, change: Campaign) -> bool:
    """Not for one that has changed, or has no sale left: that never comes, and the mail is asked again."""
    if change.code is None or change.code != sales.code_of(tx, change.event_id):
        return False
    return services.owes_code(tx, change.code.code) and bool(sync.variants_on_sale(tx, change.event_id))


def check_again(tx: Tx, message_id: int) -> None:
    """Before sending goes on after a pause, in which the shop may have changed."""
    campaign = campaigns.of_message(tx, message_id)
    if campaign is None or tx.now - campaign.send_at < STILL_FRESH:
        return
    tx.lock(Lock.WRITES)
    proposal = proposals.get(tx, campaign.proposal_id)
    if (faults := _faults(tx, campaign, SendCampaign().change(tx, proposal))) and mail.stop(tx, message_id):
        campaigns.cut_short(tx, campaign)
        _ask_again(tx, proposal, faults)


def _faults(tx: Tx, campaign: ApprovedCampaign, change: Campaign) -> list[str]:
    event, grace = events.get(tx, campaign.event_id), tx.store.settings.mail_grace_hours
    if tx.now >= event.ends_at(tx.store):
        return ["the event is over"]
    if tx.now - campaign.send_at > timedelta(hours=grace):
        return [f"it is more than {words.count(grace, 'hour')} late"]
    outlook = get_outlook(tx, event.last_day)
    return untrue(change, outlook, get_offer(tx, outlook, event, tx.now), orders.slipped(tx, event.first_day))


def _ask_again(tx: Tx, proposal: Proposal, faults: list[str]) -> None:
    held = f"The campaign for {proposal.event} was held, because {'; '.join(faults)}."
    try:
        with tx.conn.transaction():
            redraft(tx, proposal, warning=f"{held} This one is corrected.")
        held += " A corrected one is in your inbox."
    except Refusal as nothing_to_send:
        held += f" {nothing_to_send}"
    notify(tx, "held", held, SendCampaign().about(proposal), subject="a campaign was held")


def _send(tx: Tx, message_id: int, change: Campaign, about: About) -> None:
    text = "The campaign's prices match the shop's, so it"
    if change.via != "smtp":
        hand_over(tx, about, change)
        text += f" can go out. Send it from {change.via.title()} now, to today's audience file."
        notify(tx, "verified", text, about, subject="send your campaign now")
        return
    spared = mail.address_to_audience(tx, message_id, change.audience.id, change.event_id, change.purpose)
    hours = words.count(tx.store.settings.mail_gap_hours, "hour")
    skipped = f" It skips the {spared:,} who had another campaign within {hours}." if spared else ""
    audit.record(tx, "verified", f"{text} goes out.{skipped}", about)
