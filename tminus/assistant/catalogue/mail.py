"""Tools for campaigns and the outbox."""

from typing import Annotated

from pydantic import Field

from tminus.assistant.arguments import EventId, MailId, Skip, Text
from tminus.assistant.catalogue.events import ahead_of_chain
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, ask_for, proposes, reads
from tminus.db import campaigns, events, mail, proposals, sales
from tminus.db.database import Tx
from tminus.domain.campaign import Purpose, in_the_models_words
from tminus.domain.letter import describe_tally
from tminus.domain.proposal import Draft
from tminus.domain.questions import Copy
from tminus.domain.refusal import Conflict
from tminus.domain.wishes import Wishes
from tminus.tools.campaign import SendCampaign, draft_campaign
from tminus.tools.price_change import ChangePrices
from tminus.tools.stop_campaign import Stop, StopCampaign

Words = Annotated[str, Field(max_length=600, description="Without prices, dates or discounts, which the plan adds")]


@reads("email newsletter message sent delivered queued recent history went gone out")
def list_mail(tx: Tx, skip: Skip = 0) -> Found:
    """The outbox, newest first: campaigns, orders to suppliers and notices, with how many were sent. Use it for
    whether a mail went out.

    Not for what one says: use get_mail.
    """
    rows = [
        pick(each, "id kind subject created_at") | {"outcome": describe_tally(each.tally)}
        for each in mail.latest(tx, None, skip + MOST_ROWS + 1)[skip:]
    ]
    return Found("The outbox." if rows else "No mail has been written.", rows)


@reads("email newsletter message campaign read say said wording content body bounced failed recipients")
def get_mail(tx: Tx, mail_id: MailId) -> Found:
    """One mail's text, and the addresses that refused it or whose outcome is unknown. Use it to read a mail.

    Not for a campaign that waits for approval: use get_proposal.
    """
    found = mail.get(tx, mail_id)
    troubled = [each for status in ("refused", "unknown") for each in mail.mails(tx, found.id, 12, status)]
    return Found(
        found.subject,
        [pick(each, "address status detail") for each in troubled],
        {"kind": found.kind, "outcome": describe_tally(found.tally)},
        text=mail.letter(tx, found.id).text,
    )


@proposes("email newsletter marketing blast announce promote tell write send customers")
def propose_campaign(
    tx: Tx,
    event_id: EventId,
    audience: Annotated[Text, Field(description="all, recent, lapsed, or tag:NAME for buyers of a tag")] = "all",
    headline: Words = "",
    message: Words = "",
) -> Start:
    """Drafts an event's campaign mail to subscribers now, and proposes it. Use it once the event's prices are decided.

    Not for mail without an event: use propose_event, with a discount of 0 for an announcement.
    """
    event = events.get(tx, event_id)
    deadline = ahead_of_chain(tx, event, "campaign", SendCampaign.kind)
    prices = [each.status for each in proposals.of_event(tx, event.id) if each.kind == ChangePrices.kind]
    approved = any(each.status == "scheduled" for each in sales.of_event(tx, event.id))
    if "open" in prices or (event.discount and not approved and prices[-1:] != ["rejected"]):
        raise Conflict("A mail states approved prices. Use propose_sale first, and wait for the merchant's decision.")
    draft = draft_campaign(tx, event, "launch", Wishes(audience=audience))
    if headline or message:
        draft = in_the_models_words(draft, Copy(headline=headline, message=message, cancel=False), tx.store)
    return ask_for(tx, SendCampaign(), draft, event.id, deadline)


@proposes("email newsletter blast halt abort cancel pull hold pause sending")
def propose_campaign_stop(tx: Tx, event_id: EventId, which: Purpose = "launch") -> Start:
    """Proposes to stop an event's campaign that is approved or going out. Use it when no more must be sent.

    Not for the sale's prices: use propose_sale_end.
    """
    for campaign in campaigns.of_event(tx, events.get(tx, event_id).id):
        if campaign.purpose == which:
            return ask_for(tx, StopCampaign(), Draft(Stop(campaign_id=campaign.id)), event_id)
    raise Conflict(f"This event has no approved {which} mail. One that still waits is the merchant's to reject.")
