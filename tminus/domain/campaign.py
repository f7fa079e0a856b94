"""A campaign. Its words come from a template or the model; its prices, dates and discount from what was approved."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.charts import Charts
from tminus.domain.money import Currency
from tminus.domain.outlook import Cover, Outlook
from tminus.domain.prices import ENDING_REACH, PriceLine, SalePrice, discounted
from tminus.domain.pricing import why_short
from tminus.domain.proposal import Change, Draft, Evidence, Line
from tminus.domain.questions import Copy, fault_in
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store
from tminus.domain.wishes import Wishes

FEATURED = 6
LONGEST_SUBJECT = 200
LONGEST_MESSAGE = 5000

Purpose = Literal["launch", "reminder"]


class Claim(BaseModel):
    """The discount that a mail may promise."""

    percent: Decimal
    on_everything: bool

    def __str__(self) -> str:
        return f"{'' if self.on_everything else 'up to '}{words.percent(self.percent)} off"

    def is_met_by(self, actual: "Claim") -> bool:
        return actual.percent >= self.percent and actual.on_everything >= self.on_everything


class Code(BaseModel):
    code: str
    percent: Decimal


class Audience(BaseModel):
    id: int
    name: str
    size: int


class Campaign(Change[PriceLine]):
    """Its lines are the featured products."""

    event_id: str
    event: str
    purpose: Purpose
    subject: str
    message: str
    claim: Claim | None
    code: Code | None
    first_day: date
    last_day: date
    send_at: datetime
    via: str
    audience: Audience
    audience_sizes: dict[str, int]
    """The others to choose from."""
    expected_takings: Decimal


@dataclass(frozen=True)
class OnOffer:
    """What is true of the shop at the time that a mail goes out."""

    covers: Sequence[Cover]
    prices: Mapping[int, SalePrice]
    headline: Decimal | None
    """The event's approved discount."""
    code: Code | None

    def was(self, cover: Cover) -> Decimal | None:
        """The former price that a mail may show."""
        sale, regular = self.prices.get(cover.product.id), cover.product.price
        return min(sale.was, regular) if sale and sale.was and regular and sale.was > sale.after else None

    def claim(self, currency: Currency) -> Claim | None:
        return next(iter(self.true_claims(currency)), None)

    def true_claims(self, currency: Currency) -> list[Claim]:
        """The one to announce first."""
        cuts = [(was, self.prices[cover.product.id].after) for cover in self.covers if (was := self.was(cover))]
        if self.headline is None or not cuts:
            return []
        # A limit may round a price up by one penny, which does not make 20% into 19%.
        reached = sum(after <= discounted(was, self.headline, currency) + currency.unit for was, after in cuts)
        deepest = max((was - after) / was * 100 for was, after in cuts)
        if not (reached and deepest > self.headline - 1):
            return [Claim(percent=Decimal(int(deepest)), on_everything=False)] if deepest >= 1 else []
        claims = [Claim(percent=self.headline, on_everything=reached == len(self.covers))]
        # Nor does rounding down, to a penny or to a price ending, make a deeper cut.
        deeper = [
            int((was - after) / was * 100)
            for was, after in cuts
            if after + currency.unit < discounted(was, self.headline, currency) * (1 - ENDING_REACH)
        ]
        up_to = [Claim(percent=Decimal(each), on_everything=False) for each in sorted(deeper) if each > self.headline]
        # "Up to" misleads if only the odd product has it.
        tenth = math.ceil(len(cuts) / 10)
        return [up_to[-tenth], *claims, up_to[-1]] if len(up_to) >= tenth else [*claims, *up_to[-1:]]


def send_time(event: Event, store: Store, purpose: Purpose) -> datetime:
    return store.at(event.first_day if purpose == "launch" else event.last_day, store.settings.mail_hour)


def plan_campaign(
    outlook: Outlook,
    event: Event,
    purpose: Purpose,
    offer: OnOffer,
    declined: Mapping[int, str],
    audiences: tuple[Audience, dict[str, int]],
    wishes: Wishes,
) -> Draft[Campaign]:
    store, claim = outlook.store, offer.claim(outlook.store.currency)
    sellers = [cover for cover in offer.covers if cover.product.price]
    sellers.sort(key=lambda cover: -cover.baseline * float(cover.product.price or 0))
    if claim and any(cover.short for cover in sellers):
        claim = Claim(percent=claim.percent, on_everything=False)
    candidates = [
        cover
        for cover in sellers
        if not (cover.short or wishes.skips(cover.product)) and (claim is None or offer.was(cover))
    ]
    # A mail sends more buyers than the forecast knows of, so ample stock goes first.
    candidates.sort(key=lambda cover: cover.stock is not None and cover.stock < 2 * cover.demand)
    lines = [_featured(cover, offer) for cover in candidates[:FEATURED]]
    left_out = [Line.of(cover.product, why_short(cover, declined)) for cover in sellers if cover.short]
    left_out.sort(key=lambda line: line.product_id not in declined)
    headline = event.name if purpose == "launch" else f"Last day of {event.name}"
    news = "has begun" if purpose == "launch" else "ends tonight"
    campaign = Campaign(
        lines=lines,
        wishes=wishes,
        event_id=event.id,
        event=event.name,
        purpose=purpose,
        subject=f"{headline}: {claim}" if claim else f"{headline} at {store.name}"[:LONGEST_SUBJECT],
        message=f"{event.name} {news} at {store.name}." + (" Here are a few of our favourites." if lines else ""),
        claim=claim,
        code=offer.code,
        first_day=event.first_day,
        last_day=event.last_day,
        send_at=send_time(event, store, purpose),
        via=store.settings.campaigns_via,
        audience=audiences[0],
        audience_sizes=audiences[1],
        expected_takings=sum(
            (cover.demand * line.after for cover, line in zip(candidates, lines, strict=False)), Decimal(0)
        ),
    )
    evidence = Evidence(
        notes=[
            "The audience is fixed now. Whoever unsubscribes first is skipped, and nobody is added.",
            "It features the expected best sellers that have the stock for it.",
            "Just before it goes out, it is checked against the shop's prices and stock. If it is no longer true, "
            "you are asked again.",
        ],
        warnings=["It claims no discount, since none is approved that it could announce."]
        * (not claim and event.discount > 0),
        charts=Charts(outlook).of(lines),
    )
    return Draft(campaign, evidence, left_out)


def _featured(cover: Cover, offer: OnOffer) -> PriceLine:
    product, sale = cover.product, offer.prices.get(cover.product.id)
    stock = "its stock is not tracked" if cover.stock is None else f"{cover.stock:,} should be in stock"
    why = f"About {cover.demand:,} expected to sell, and {stock}."
    return PriceLine.of(
        product, why, before=product.price, after=sale.after if sale else product.price, was=offer.was(cover)
    )


def in_the_models_words(draft: Draft[Campaign], answer: Copy | str, store: Store) -> Draft[Campaign]:
    """`answer` is its copy, or else why there is none."""
    campaign = draft.change
    fault = answer if isinstance(answer, str) else fault_in(answer, (campaign.event, store.name), bool(campaign.claim))
    if fault or isinstance(answer, str):
        draft.evidence.notes.append(f"The words are from a template. The model's were not used: {fault}.")
        return draft
    draft.evidence.notes.append(
        "The model wrote the headline and the message. Every price, date and discount is the plan's."
    )
    headline = words.one_line(answer.headline).rstrip(".!:")
    copy = {
        "subject": f"{headline}: {campaign.claim}" if campaign.claim else headline,
        "message": words.plain(answer.message),
    }
    return Draft(campaign.model_copy(update=copy), draft.evidence, draft.left_out)


def check_campaign(campaign: Campaign) -> None:
    if not 0 < len(campaign.subject) <= LONGEST_SUBJECT:
        raise Refusal(f"The subject needs 1 to {LONGEST_SUBJECT} characters.")
    if len(campaign.message) > LONGEST_MESSAGE:
        raise Refusal(f"The message may have {LONGEST_MESSAGE:,} characters at most.")


def untrue(campaign: Campaign, outlook: Outlook, offer: OnOffer, slipped: Mapping[int, str]) -> list[str]:
    """What the mail says that the shop, as it is now, does not bear out."""
    currency, faults = outlook.store.currency, []
    covers, claims = {cover.product.id: cover for cover in offer.covers}, offer.true_claims(currency)
    if campaign.claim and not any(map(campaign.claim.is_met_by, claims)):
        faults.append(f"it promises {campaign.claim}, and the shop has {claims[0] if claims else 'no sale'}")
    if campaign.code and campaign.code != offer.code:
        faults.append(f"the code {campaign.code.code} has changed")
    for line in campaign.lines:
        cover = covers.get(line.product_id)
        if cover is None or (live := cover.product.live_price) is None:
            faults.append(f"{line.title} is no longer on sale")
        elif live != line.after:
            faults.append(f"{line.title} costs {currency.show(live)}, not {currency.show(line.after)}")
        elif line.was and line.was != offer.was(cover):
            faults.append(f'the "was" price of {line.title} has changed')
        elif outlook.available(outlook.row_of[line.product_id], outlook.stock + outlook.incoming[:, 0]) == 0:
            faults.append(f"{line.title} is sold out")
        elif cover.short and line.product_id in slipped:
            faults.append(f"{line.title} will run short, as {slipped[line.product_id]} has not come")
    return faults
