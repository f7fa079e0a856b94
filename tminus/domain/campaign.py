"""A campaign from a template. Its prices, dates and discount come from what was approved."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal

from pydantic import BaseModel

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Product
from tminus.domain.money import Currency
from tminus.domain.outlook import Cover
from tminus.domain.pricing import PriceLine, discounted, why_short
from tminus.domain.proposal import Change, Draft, Evidence, Line
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store
from tminus.domain.timetable import Timetable

FEATURED = 6
LONGEST_SUBJECT = 200
LONGEST_MESSAGE = 5000


class Claim(BaseModel):
    """The discount that a mail may promise."""

    percent: Decimal
    on_everything: bool

    def __str__(self) -> str:
        return f"{'' if self.on_everything else 'up to '}{words.percent(self.percent)} off"

    def is_met_by(self, actual: "Claim | None") -> bool:
        return actual is not None and actual.percent >= self.percent and actual.on_everything >= self.on_everything


class Campaign(Change[PriceLine]):
    """Its lines are the featured products."""

    event: str
    subject: str
    message: str
    claim: Claim | None
    first_day: date
    last_day: date
    send_at: datetime
    audience_id: int
    audience: int


def claim_for(
    products: Sequence[Product], sale_prices: Mapping[int, Decimal], headline: Decimal, currency: Currency
) -> Claim | None:
    cuts = [
        (product.price, sale_prices[product.id]) for product in products if product.id in sale_prices and product.price
    ]
    if not cuts:
        return None
    # A limit may round a price up by one penny, which does not make 20% into 19%.
    reached = sum(after <= discounted(before, headline, currency) + currency.unit for before, after in cuts)
    deepest = max((before - after) / before * 100 for before, after in cuts)
    if reached and deepest > headline - 1:
        return Claim(percent=headline, on_everything=reached == len(products))
    return Claim(percent=Decimal(int(deepest)), on_everything=False) if deepest >= 1 else None


def plan_campaign(
    event: Event,
    store: Store,
    covers: Sequence[Cover],
    prices: Mapping[int, Decimal],
    claim: Claim | None,
    declined: Mapping[int, str],
    audience: tuple[int, int],
) -> Draft[Campaign]:
    """`prices` are the sale prices that will be live when the mail goes out."""
    sellers = sorted(
        (cover for cover in covers if cover.product.price),
        key=lambda cover: -cover.demand * (cover.product.price or 0),
    )
    candidates = [cover for cover in sellers if not cover.short and (claim is None or cover.product.id in prices)]
    # A mail sends more buyers than the forecast knows of, so ample stock goes first.
    candidates.sort(key=lambda cover: cover.stock is not None and cover.stock < 2 * cover.demand)
    lines = [_featured(cover, prices) for cover in candidates[:FEATURED]]
    left_out = [Line.of(cover.product, why_short(cover, declined)) for cover in sellers if cover.short]
    left_out.sort(key=lambda line: line.product_id not in declined)
    campaign = Campaign(
        lines=lines,
        event=event.name,
        subject=f"{event.name}: {claim}" if claim else f"{event.name} at {store.name}",
        message=f"{event.name} has begun at {store.name}." + (" Here are a few of our favourites." if lines else ""),
        claim=claim,
        first_day=event.first_day,
        last_day=event.last_day,
        send_at=Timetable(event, store).mail_at,
        audience_id=audience[0],
        audience=audience[1],
    )
    evidence = Evidence(
        notes=[
            f"It goes to the {words.count(campaign.audience, 'customer')} who accept marketing today. "
            "Whoever unsubscribes first is skipped, and nobody is added.",
            "It features the expected best sellers that have the stock for it.",
            "Just before it goes out, its prices are checked against the shop's. If one differs, you are asked again.",
        ],
        warnings=[] if claim or not event.discount else ["No sale prices are approved, so it claims no discount."],
    )
    return Draft(campaign, evidence, left_out)


def _featured(cover: Cover, prices: Mapping[int, Decimal]) -> PriceLine:
    product = cover.product
    stock = "its stock is not tracked" if cover.stock is None else f"{cover.stock:,} should be in stock"
    why = f"About {cover.demand:,} expected to sell, and {stock}."
    after = prices.get(product.id, product.price)
    return PriceLine.of(product, why, before=product.price, after=after, expected=cover.demand)


def check_copy(campaign: Campaign) -> None:
    if not 0 < len(campaign.subject) <= LONGEST_SUBJECT:
        raise Refusal(f"The subject needs 1 to {LONGEST_SUBJECT} characters.")
    if len(campaign.message) > LONGEST_MESSAGE:
        raise Refusal(f"The message may have {LONGEST_MESSAGE:,} characters at most.")


def untrue(campaign: Campaign, products: Mapping[int, Product], claim: Claim | None, currency: Currency) -> list[str]:
    """What the mail says that the shop, as it is now, does not bear out."""
    faults = []
    if campaign.claim and not campaign.claim.is_met_by(claim):
        faults.append(f"it promises {campaign.claim}, and the shop has {claim or 'no sale'}")
    for line in campaign.lines:
        product = products.get(line.product_id)
        if product is None or product.live_price is None:
            faults.append(f"{line.title} is no longer on sale")
        elif product.live_price != line.after:
            faults.append(f"{line.title} costs {currency.show(product.live_price)}, not {currency.show(line.after)}")
        elif product.on_hand is not None and product.on_hand <= 0:
            faults.append(f"{line.title} is sold out")
    return faults
