"""What a merchant may set for their store. The settings page, the CLI and the docs all list these fields."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Literal, Self

from babel import Locale
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    model_validator,
)

from tminus.domain.money import LARGEST_AMOUNT
from tminus.domain.refusal import Refusal, did_you_mean, not_valid
from tminus.domain.words import is_address, one_line


def _address(text: str) -> str:
    if not (is_address(text) and text.isascii()):
        raise ValueError("it is not an email address")
    return text


def _web_address(text: str) -> str:
    return str(HttpUrl(text))


def _country(text: str) -> str:
    if not (text.isalpha() and text.upper() in Locale("en").territories):
        raise ValueError("it is not a country's two-letter code")
    return text.upper()


Text = Annotated[str, Field(max_length=300)]
Address = Annotated[str, AfterValidator(_address)]
Percent = Annotated[Decimal, Field(ge=0, lt=100, decimal_places=2)]
Amount = Annotated[Decimal, Field(gt=0, lt=LARGEST_AMOUNT, decimal_places=3)]
Days = Annotated[int, Field(ge=1, le=180)]
Hour = Annotated[int, Field(ge=0, le=23)]


class StoreSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    margin_floor: Percent = Field(Decimal(10), description="Least margin on a sale price before tax, in %")
    deepest_discount: Percent = Field(Decimal(50), description="Most that any price may be cut, in %")
    largest_order: Amount | None = Field(None, description="Most that one purchase order may cost")
    cash_cap: Amount | None = Field(None, description="Most that orders approved within 30 days may cost")
    second_approval_above: Amount | None = Field(
        None, description="An order that costs more than this needs the approval of two people"
    )
    tax_included: Percent | None = Field(
        None, description="Tax included in your prices, in %. Unset: 0 in the US and Canada, 20 elsewhere"
    )

    country: Annotated[str, AfterValidator(_country)] | None = Field(
        None, description="Two letters, such as DE. Unset: that of the time zone"
    )
    prior_price_rule: bool | None = Field(
        None, description='Whether a "was" price is the lowest of the 30 days before. Unset: yes in the EU'
    )
    excluded: Annotated[str, Field(max_length=20_000)] | None = Field(
        None, description="SKUs and tags that are never ordered, discounted or featured, with commas between"
    )

    usual_discount: Percent = Field(Decimal(20), description="Discount of an event that names none, in %")
    price_ending: Annotated[Decimal, Field(ge=0, lt=1000, decimal_places=3)] | None = Field(
        None, description="What sale prices should end in, such as 0.99, where that is near the intended price"
    )
    restock_weeks: int = Field(1, ge=0, le=12, description="Weeks between everyday restocks, on Mondays. 0 is never")
    leftover_cost: Decimal = Field(
        Decimal(10), gt=0, le=100, description="What a unit left over costs you, in % of its cost"
    )
    main_location: Text | None = Field(None, description="The location that sells, in a stock file with several")
    sale_lift: Decimal = Field(
        Decimal("1.5"), ge=0, le=20, description="Assumed extra units sold, in %, for each 1% off, until measured"
    )
    assumed_lead_days: Days = Field(7, description="Lead time of a supplier that has none on file")

    stock_days: Days = Field(14, description="Days before an event that purchase orders are drafted")
    pricing_days: Days = Field(10, description="Days before an event that prices are drafted")
    campaign_days: Days = Field(7, description="Days before an event that the campaign is drafted")
    review_days: Days = Field(3, description="Days after an event's last day that it is reviewed")
    decision_days: Days = Field(3, description="Days you get to decide an order with a long lead time")
    step_hour: Hour = Field(9, description="Hour of the day at which steps run")
    mail_hour: Hour = Field(9, description="Hour of an event's first day at which its campaign goes out")
    mail_grace_hours: int = Field(6, ge=1, le=72, description="Hours late after which a campaign asks again")

    assistant_steps: int = Field(12, ge=1, le=100, description="Model calls for one answer, at most")
    assistant_tokens: int = Field(100_000, ge=1000, le=10**8, description="Tokens for one answer, at most")
    assistant_daily_tokens: int = Field(2_000_000, ge=0, le=10**10, description="Tokens a day, at most")
    assistant_daily_spend: Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=2)] = Field(
        Decimal(5), description="US dollars a day at most, where the model's price is known"
    )
    assistant_context: int = Field(16_000, ge=6000, le=10**6, description="Tokens that the model can read at once")

    owner_email: Address | None = Field(None, description="Where reminders and notices go")
    daily_digest: bool = Field(True, description="Whether you get one message a day on what waits and what was done")
    digest_hour: Hour = Field(8, description="Hour of the day at which it goes")
    mail_from: Address | None = Field(None, description="The address that the store's mail comes from")
    shop_url: Annotated[str, AfterValidator(_web_address)] | None = Field(None, description="Where campaigns link to")
    public_url: Annotated[str, AfterValidator(_web_address)] | None = Field(
        None, description="The https address at which subscribers reach T-Minus, to unsubscribe"
    )
    campaigns_via: Annotated[Literal["smtp", "klaviyo", "mailchimp"], BeforeValidator(str.lower)] = Field(
        "smtp", description="smtp, or klaviyo or mailchimp to take the approved audience and HTML there"
    )
    mail_per_second: int = Field(10, ge=1, le=100_000, description="The most that your mail provider allows")
    mail_connections: int = Field(4, ge=1, le=32, description="Connections to the mail server at once")
    mail_gap_hours: int = Field(16, ge=1, le=336, description="Hours within which nobody gets a second campaign")
    postal_address: Text | None = Field(None, description="Printed on campaigns and purchase orders")

    trace_days: int = Field(90, ge=1, le=3650, description="Days that the traces under Activity are kept")

    @model_validator(mode="after")
    def _steps_in_order(self) -> Self:
        if not self.stock_days > self.pricing_days > self.campaign_days:
            raise ValueError("stock_days must be above pricing_days, and that above campaign_days")
        return self

    def changed(self, typed: Mapping[str, str]) -> "StoreSettings":
        """These settings with the typed values. An empty value brings back the default."""
        values = self.model_dump(exclude_defaults=True)
        for name, text in typed.items():
            if name not in StoreSettings.model_fields:
                raise Refusal(f'There is no setting "{name}".{did_you_mean(name, StoreSettings.model_fields)}')
            values[name] = one_line(text).removesuffix("%")
        try:
            return StoreSettings(**{name: value for name, value in values.items() if value != ""})
        except ValidationError as error:
            raise not_valid(error, {name: str(value) for name, value in values.items()}) from None
