"""The settings as pages show them: in groups, under labels in the merchant's words."""

from dataclasses import dataclass

from tminus.domain.settings import StoreSettings

_YES_OR_NO = {"yes": "Yes", "no": "No"}
_CHOICES = {
    "prior_price_rule": {"": "As the country requires"} | _YES_OR_NO,
    "daily_digest": _YES_OR_NO,
    "campaigns_via": {"smtp": "Your mail server (smtp)", "klaviyo": "Klaviyo", "mailchimp": "Mailchimp"},
}

GROUPS = {
    ("Limits", "What no proposal may go beyond"): {
        "margin_floor": "Margin floor",
        "deepest_discount": "Deepest discount",
        "largest_order": "Largest order",
        "cash_cap": "Cash cap",
        "second_approval_above": "Second approval above",
        "excluded": "Leave alone",
    },
    ("Prices", "Tax, the usual discount and price endings"): {
        "tax_included": "Tax included",
        "country": "Country",
        "prior_price_rule": "Prior price rule",
        "usual_discount": "Usual discount",
        "price_ending": "Price ending",
        "sale_lift": "Sale lift",
    },
    ("Stock", "Everyday restocks, and what is assumed"): {
        "restock_weeks": "Weeks between restocks",
        "leftover_cost": "Cost of leftovers",
        "assumed_lead_days": "Assumed lead time",
        "main_location": "Main location",
    },
    ("Timetable", "When each step of an event comes"): {
        "stock_days": "Orders, days before",
        "pricing_days": "Prices, days before",
        "campaign_days": "Campaign, days before",
        "review_days": "Review, days after",
        "decision_days": "Days to decide",
        "step_hour": "Hour of the steps",
        "mail_hour": "Hour of the campaign",
    },
    ("Mail", "Your addresses, and how campaigns go out"): {
        "owner_email": "Your email",
        "mail_from": "Mail comes from",
        "postal_address": "Postal address",
        "shop_url": "Your shop's web address",
        "public_url": "T-Minus's web address",
        "campaigns_via": "Send campaigns through",
        "mail_per_second": "Mails a second",
        "mail_connections": "Connections",
        "mail_gap_hours": "Gap between campaigns",
        "mail_grace_hours": "Ask again when late by",
        "daily_digest": "Daily digest",
        "digest_hour": "Hour of the digest",
    },
    ("Assistant and activity", "What the model may use, and how long traces are kept"): {
        "assistant_daily_spend": "Daily spend",
        "assistant_daily_tokens": "Daily tokens",
        "assistant_tokens": "Tokens for an answer",
        "assistant_steps": "Steps for an answer",
        "assistant_context": "The model's context",
        "trace_days": "Days to keep traces",
    },
}
LABELS = {name: label for group in GROUPS.values() for name, label in group.items()}


@dataclass(frozen=True)
class SettingField:
    label: str
    value: str
    meaning: str | None
    choices: dict[str, str] | None


def setting_field(settings: StoreSettings, name: str) -> SettingField:
    value = getattr(settings, name)
    typed = "" if value is None else "yes" if value is True else "no" if value is False else str(value)
    return SettingField(LABELS[name], typed, StoreSettings.model_fields[name].description, _CHOICES.get(name))
