"""The write tool that stops an approved campaign."""

from tminus.db import campaigns, mail
from tminus.db.database import Tx
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict
from tminus.tools.unwind import stop_campaign
from tminus.tools.write import WriteTool


class Stop(Change[Line]):
    campaign_id: int


class StopCampaign(WriteTool[Stop]):
    name = "stop_campaign"
    kind = "stop_campaign"
    step = "campaign"
    arguments = Stop

    def preview(self, tx: Tx, change: Stop) -> Preview:
        subject = mail.get(tx, campaigns.get(tx, change.campaign_id).message_id).subject
        return Preview(title=f'Stop the mail "{subject}"', summary="What has not gone out never will.")

    def check(self, tx: Tx, change: Stop) -> None:
        campaign = campaigns.get(tx, change.campaign_id)
        if campaign.status != "scheduled" and not mail.get(tx, campaign.message_id).tally.get("queued"):
            raise Conflict("None of this mail is left to stop, and mail that has gone out cannot be taken back.")

    def apply(self, tx: Tx, proposal: Proposal, change: Stop) -> str:
        return stop_campaign(tx, campaigns.get(tx, change.campaign_id))
