"""The write tool that schedules a campaign."""

from collections.abc import Collection, Mapping
from datetime import datetime

from tminus.connectors import letters
from tminus.db import artifacts, campaigns, catalogue, events, mail, sales
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.campaign import Campaign, Claim, check_copy, claim_for, plan_campaign
from tminus.domain.pricing import PriceLine
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.refusal import Refusal
from tminus.domain.timetable import Timetable
from tminus.tools.evidence import get_declined_orders, get_outlook
from tminus.tools.read import read_tool
from tminus.tools.write import NothingToPropose, WriteTool


@read_tool
def get_claim(tx: Tx, event: Event, at: datetime) -> Claim | None:
    """The discount that a mail sent at that time could truthfully promise."""
    headline = max((sale.discount for sale in sales.of_event(tx, event.id) if sale.ends_at > at), default=None)
    if headline is None:
        return None
    return claim_for(catalogue.products(tx, event.tag), sales.approved_prices(tx, at), headline, tx.store.currency)


def draft_campaign(tx: Tx, event: Event) -> Draft[Campaign]:
    _refuse_a_second(tx, event.id)
    audience = campaigns.freeze_audience(tx)
    if not audience[1]:
        raise NothingToPropose("No customer accepts marketing, so there is nobody to mail.")
    at = max(Timetable(event, tx.store).mail_at, tx.now)
    covers = get_outlook(tx, event, event.last_day).covers()
    prices, claim = sales.approved_prices(tx, at), get_claim(tx, event, at)
    return plan_campaign(event, tx.store, covers, prices, claim, get_declined_orders(tx, event), audience)


def _refuse_a_second(tx: Tx, event_id: str) -> None:
    if other := campaigns.of_event(tx, event_id):
        state = "has gone out" if other.status == "released" else "is approved"
        raise NothingToPropose(
            f"This event's campaign {state} already ({other.proposal_id}), and nobody is mailed twice."
        )


def _not_set_up(tx: Tx) -> list[str]:
    """What the law, and the mail servers, need of a real campaign."""
    needs = {
        "the setting postal_address": tx.store.settings.postal_address,
        "the setting mail_from": tx.store.settings.mail_from,
        "TMINUS_PUBLIC_URL, for the unsubscribe link": tx.config.public_url,
    }
    missing = [name for name, value in needs.items() if not value and not tx.store.rehearsal]
    return [f"A campaign cannot be approved without {' and '.join(missing)}."] if missing else []


def _only_drop(line: PriceLine, typed: str) -> None:
    raise Refusal(f"A mail's prices come from the approved sale. To take {line.sku} out, set it to drop.")


class SendCampaign(WriteTool[Campaign]):
    name = "send_campaign"
    kind = "campaign"
    step = "campaign"
    needs_lines = False
    arguments = Campaign

    def preview(self, tx: Tx, change: Campaign) -> Preview:
        return Preview(
            title=f"Mail {words.count(change.audience, 'subscriber')}",
            summary=f'"{change.subject}" goes out {self._when(tx, change)}, once its prices are verified.',
            waiting_costs="Without it, no mail is sent. Approved prices still apply.",
            cannot_be_undone="Mail that has gone out cannot be taken back.",
            warnings=_not_set_up(tx),
        )

    def check(self, tx: Tx, change: Campaign) -> None:
        check_copy(change)

    def edit(self, tx: Tx, change: Campaign, edits: Mapping[str, str]) -> Campaign:
        lines = dict(edits)
        copy = {
            "subject": words.one_line(lines.pop("subject", change.subject)),
            "message": lines.pop("message", change.message).replace("\r\n", "\n"),
        }
        return change.with_edits(lines, _only_drop).model_copy(update=copy)

    def draft_again(
        self, tx: Tx, event: Event, proposal: Proposal, only: Collection[int] | None = None
    ) -> Draft[Campaign]:
        draft, old = draft_campaign(tx, event), self.terms(proposal)
        if old.claim != draft.change.claim:
            return draft
        # The merchant's own words still hold while the discount does.
        change = draft.change.model_copy(update={"subject": old.subject, "message": old.message})
        return Draft(change, draft.evidence, draft.left_out)

    def apply(self, tx: Tx, proposal: Proposal, change: Campaign) -> str:
        assert proposal.event_id is not None
        _refuse_a_second(tx, proposal.event_id)
        for missing in _not_set_up(tx):
            raise Refusal(missing)
        letter = letters.campaign(tx.store, change)
        over = events.get(tx, proposal.event_id).ends_at(tx.store)
        message_id = mail.write(tx, self.kind, letter, proposal.event_id, proposal.id, useless_after=over)
        campaigns.schedule(tx, proposal, message_id, max(change.send_at, tx.now))
        artifacts.add(tx, proposal.event_id, self.step, "campaign.html", letter.html or "")
        return (
            f"Scheduled the mail to {words.count(change.audience, 'subscriber')}, to go out {self._when(tx, change)}."
        )

    @staticmethod
    def _when(tx: Tx, change: Campaign) -> str:
        return "at once" if change.send_at <= tx.now else f"on {tx.store.show_time(change.send_at)}"
