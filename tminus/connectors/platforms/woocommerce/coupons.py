"""WooCommerce's discount codes."""

from dataclasses import replace
from functools import partial

from tminus.connectors.platforms.codes import MARK, LiveCode, remove_ours, set_checked
from tminus.connectors.platforms.platform import DiscountCode
from tminus.connectors.platforms.values import amount, moment, plain, stamp
from tminus.connectors.platforms.woocommerce.api import Api


def set_code(api: Api, code: DiscountCode) -> None:
    # A coupon names a variation by its own id, without its product's.
    ids = [each.rpartition("/")[2] for each in code.variant_ids]
    coupon = replace(code, variant_ids=ids)
    set_checked(api.client, coupon, partial(_find, api), partial(_save, api))


def remove_code(api: Api, code: str) -> None:
    remove_ours(
        api.client, code, partial(_find, api), lambda live: api.send("DELETE", f"coupons/{live.id}", force="true")
    )


def _find(api: Api, code: str) -> LiveCode | None:
    for coupon in api.get("coupons", code=code):
        # An empty code is no filter at all, and would list every coupon.
        if coupon["code"].lower() == code.lower():
            return LiveCode(
                str(coupon["id"]),
                coupon["description"],
                amount(coupon["amount"]) if coupon["discount_type"] == "percent" else None,
                None,
                moment(coupon["date_expires_gmt"]) if coupon["date_expires_gmt"] else None,
                frozenset(map(str, coupon["product_ids"])),
            )
    return None


def _save(api: Api, code: DiscountCode, live: LiveCode | None) -> None:
    terms = {
        "code": code.code,
        "description": MARK,
        "discount_type": "percent",
        "amount": plain(code.percent),
        "date_expires_gmt": stamp(code.ends_at).removesuffix("Z"),
        "product_ids": [int(each) for each in code.variant_ids],
    }
    api.send("POST", f"coupons/{live.id}" if live else "coupons", terms)
