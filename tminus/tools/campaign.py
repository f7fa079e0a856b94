"""The write tool that schedules a campaign."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from tminus.connectors import letters, spreadsheet
from tminus.db import artifacts, audiences, campaigns, catalogue, events, mail
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.audience import describe_audience, read_audience
from tminus.domain.calendar import Event
from tminus.domain.campaign import Campaign, Purpose, check_campaign, in_the_models_words, plan_campaign, send_time
from tminus.domain.letter import is_public
from tminus.domain.prices import PriceLine
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.questions import Question, copy_question
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.wishes import Wishes
from tminus.tools.columns import PRICES
from tminus.tools.evidence import get_declined_orders, get_offer, get_outlook
from tminus.tools.stop_campaign import Stop, StopCampaign
from tminus.tools.write import Again, NothingToPropose, WriteTool, event_of, refuse_other_days


def draft_campaign(tx: Tx, event: Event, purpose: Purpose, wishes: Wishes) -> Draft[Campaign]:
    _refuse_a_second(tx, event.id, purpose)
    if purpose == "reminder" and event.last_day == event.first_day:
        raise NothingToPropose("An event of one day gets no last-day reminder.")
    audience = audiences.freeze(
        tx, read_audience(wishes.audience, catalogue.tags(tx)) if wishes.audience else "all", event.id, purpose
    )
    if not audience[0].size:
        raise NothingToPropose(f"There is nobody to mail among {describe_audience(audience[0].name)}.")
    outlook = get_outlook(tx, event.last_day)
    offer = get_offer(tx, outlook, event, max(send_time(event, tx.store, purpose), tx.now))
    return plan_campaign(outlook, event, purpose, offer, get_declined_orders(tx, event), audience, wishes)


def _refuse_a_second(tx: Tx, event_id: str, purpose: Purpose) -> None:
    for other in campaigns.of_event(tx, event_id):
        if other.purpose == purpose:
            state = "has gone out" if other.status == "released" else "is approved"
            raise NothingToPropose(f"This mail {state} already ({other.proposal_id}), and nobody is mailed twice.")


def _not_set_up(tx: Tx, change: Campaign) -> list[str]:
    """What the law, and the mail servers, need of a real campaign."""
    settings, elsewhere = tx.store.settings, change.via != "smtp"
    needs = {
        "the setting postal_address": settings.postal_address,
        "the setting mail_from": elsewhere or settings.mail_from,
        "a public https address for its unsubscribe link (the setting public_url)": elsewhere
        or is_public(tx.public_url),
    }
    missing = [name for name, value in needs.items() if not value and not tx.store.rehearsal]
    return [f"A campaign cannot be approved without {' and '.join(missing)}."] if missing else []


def _too_close(tx: Tx, change: Campaign) -> list[str]:
    hours = tx.store.settings.mail_gap_hours
    if change.via != "smtp" or not campaigns.any_within(tx, max(change.send_at, tx.now), timedelta(hours=hours)):
        return []
    return [f"Another campaign goes out within {hours} hours of this one. Whoever gets the first is spared the second."]


def hand_over(tx: Tx, about: About, change: Campaign) -> None:
    """The files for a merchant who mails through another service."""
    people = audiences.members(tx, change.audience.id)
    artifacts.add(tx, about, f"audience-{tx.today}.csv", spreadsheet.text(("Email", "Name"), people))
    artifacts.add(
        tx,
        about,
        f"{change.purpose}-{change.via}.html",
        letters.for_service(letters.campaign(tx.store, change), change.via),
    )


def _only_drop(line: PriceLine, typed: str) -> None:
    raise Refusal(f"A mail's prices come from the approved sale. To take {line.sku} out, set it to drop.")


class SendCampaign(WriteTool[Campaign]):
    name = "send_campaign"
    kind = "campaign"
    step = "campaign"
    needs_lines = False
    wishable = frozenset({"audience", "skip"})
    columns = PRICES
    arguments = Campaign

    def preview(self, tx: Tx, change: Campaign) -> Preview:
        people = words.count(change.audience.size, "subscriber")
        return Preview(
            title=f"Mail {people}" if change.purpose == "launch" else f"Remind {people} on the last day",
            summary=f'"{change.subject}" goes to {describe_audience(change.audience.name)} {self._when(tx, change)}.',
            worth=change.expected_takings or None,
            worth_label="expected from those featured",
            waiting_costs="Without it, no mail is sent. Approved prices still apply.",
            cannot_be_undone="Mail that has gone out cannot be taken back."
            if change.via == "smtp"
            else f"You send it yourself, from {change.via.title()}.",
            warnings=_not_set_up(tx, change) + _too_close(tx, change),
        )

    def check(self, tx: Tx, change: Campaign) -> None:
        refuse_other_days(tx, change.event_id, change.first_day, change.last_day)
        check_campaign(change)
        if not change.audience.size:
            raise Refusal(f"There is nobody to mail among {describe_audience(change.audience.name)}.")

    def edit(self, tx: Tx, change: Campaign, edits: Mapping[str, str]) -> Campaign:
        lines = dict(edits)
        changed: dict[str, object] = {
            "subject": words.one_line(lines.pop("subject", change.subject)),
            "message": lines.pop("message", change.message).replace("\r\n", "\n"),
        }
        if (typed := lines.pop("audience", change.audience.name)) != change.audience.name:
            name = read_audience(typed, catalogue.tags(tx))
            changed |= {
                "audience": audiences.freeze(tx, name, change.event_id, change.purpose)[0],
                "wishes": change.wishes.then(Wishes(audience=name)),
            }
        return change.with_edits(lines, _only_drop).model_copy(update=changed)

    def heeds(self, tx: Tx, proposal: Proposal, wishes: Wishes) -> bool:
        change = self.change(tx, proposal)
        featured = catalogue.by_id(tx, [line.product_id for line in change.lines])
        other_audience = wishes.audience and read_audience(wishes.audience, catalogue.tags(tx)) != change.audience.name
        return bool(other_audience) or any(map(wishes.skips, featured.values()))

    def question(self, tx: Tx, proposal: Proposal, note: str) -> Question:
        terms = self.terms(proposal)
        return copy_question(tx.store.name, terms.event, events.get(tx, terms.event_id).tag, bool(terms.claim), note)

    def draft_again(self, tx: Tx, proposal: Proposal, again: Again) -> Draft[Campaign]:
        old = self.terms(proposal)
        draft = draft_campaign(tx, event_of(tx, proposal), old.purpose, again.wishes)
        new, kept = draft.change, dict[str, object](draft_number=again.draft_number)
        # Words that were chosen stay for as long as they can be true.
        if old.claim == new.claim:
            kept |= {"subject": old.subject, "message": old.message}
        elif old.claim and new.claim and old.subject.endswith(f": {old.claim}") and "%" not in old.message:
            kept |= {"subject": old.subject.removesuffix(str(old.claim)) + str(new.claim), "message": old.message}
        draft = replace(draft, change=new.model_copy(update=kept))
        return in_the_models_words(draft, again.copy, tx.store) if again.copy else draft

    def apply(self, tx: Tx, proposal: Proposal, change: Campaign) -> str:
        _refuse_a_second(tx, change.event_id, change.purpose)
        for missing in _not_set_up(tx, change):
            raise Refusal(missing)
        letter, over = letters.campaign(tx.store, change), events.get(tx, change.event_id).ends_at(tx.store)
        campaigns.schedule(
            tx, proposal.id, change, mail.write(tx, self.kind, letter, change.event_id, proposal.id, over)
        )
        if change.via != "smtp":
            hand_over(tx, self.about(proposal), change)
            return (
                f"The audience and the HTML are ready for {change.via.title()}. You are told when its prices are live."
            )
        artifacts.add(tx, self.about(proposal), f"{change.purpose}.html", letter.html or "")
        people = words.count(change.audience.size, "subscriber")
        return f"Scheduled the mail to {people}, to go out {self._when(tx, change)}."

    def inverse(self, tx: Tx, proposal: Proposal, change: Campaign) -> tuple[StopCampaign, Stop]:
        for campaign in campaigns.of_event(tx, change.event_id):
            if campaign.proposal_id == proposal.id:
                return StopCampaign(), Stop(campaign_id=campaign.id)
        raise Conflict("This mail is not going out any more.")

    @staticmethod
    def _when(tx: Tx, change: Campaign) -> str:
        return "at once" if change.send_at <= tx.now else f"on {tx.store.show_time(change.send_at)}"
