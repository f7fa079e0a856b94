"""Shopify's discount codes."""

from decimal import Decimal
from functools import partial

from tminus.connectors.platforms.codes import MARK, LiveCode, remove_ours, set_checked
from tminus.connectors.platforms.platform import DiscountCode, PlatformError
from tminus.connectors.platforms.shopify.api import Api
from tminus.connectors.platforms.values import moment, stamp

MOST_VARIANTS = 100

FIND = """query ($code: String!) { codeDiscountNodeByCode(code: $code) { id codeDiscount { ... on DiscountCodeBasic {
  title startsAt endsAt
  customerGets {
    value { ... on DiscountPercentage { percentage } }
    items { ... on DiscountProducts { productVariants(first: 250) { nodes { id } } } }
  }
} } } }"""
CREATE = """mutation ($terms: DiscountCodeBasicInput!) {
  discountCodeBasicCreate(basicCodeDiscount: $terms) { userErrors { message } }
}"""
UPDATE = """mutation ($id: ID!, $terms: DiscountCodeBasicInput!) {
  discountCodeBasicUpdate(id: $id, basicCodeDiscount: $terms) { userErrors { message } }
}"""
DELETE = "mutation ($id: ID!) { discountCodeDelete(id: $id) { userErrors { message } } }"


def set_code(api: Api, code: DiscountCode) -> None:
    if len(code.variant_ids) > MOST_VARIANTS:
        raise PlatformError(
            f"Shopify lets a code name {MOST_VARIANTS} products, and {code.code} has {len(code.variant_ids):,}. "
            "Pick fewer, or lower the prices instead."
        )
    set_checked(api.client, code, partial(_find, api), partial(_save, api))


def remove_code(api: Api, code: str) -> None:
    remove_ours(api.client, code, partial(_find, api), lambda live: api.mutate(DELETE, id=live.id))


def _find(api: Api, code: str) -> LiveCode | None:
    node = api.query(FIND, code=code)["codeDiscountNodeByCode"]
    if node is None:
        return None
    terms = node["codeDiscount"]
    if not terms:
        return LiveCode(node["id"], "", None, None, None, frozenset())
    share, items = terms["customerGets"]["value"].get("percentage"), terms["customerGets"]["items"]
    return LiveCode(
        node["id"],
        terms["title"],
        None if share is None else round(Decimal(share) * 100, 6),
        moment(terms["startsAt"]),
        moment(terms["endsAt"]) if terms["endsAt"] else None,
        frozenset(each["id"] for each in items["productVariants"]["nodes"]) if items else frozenset(),
    )


def _save(api: Api, code: DiscountCode, live: LiveCode | None) -> None:
    had, wanted = live.variant_ids if live else frozenset(), set(code.variant_ids)
    products = {"productVariantsToAdd": sorted(wanted - had), "productVariantsToRemove": sorted(had - wanted)}
    terms = {
        "title": f"{code.code} ({MARK})",
        "code": code.code,
        "startsAt": stamp(code.starts_at),
        "endsAt": stamp(code.ends_at),
        "context": {"all": "ALL"},
        "customerGets": {"value": {"percentage": float(code.percent / 100)}, "items": {"products": products}},
    }
    if live:
        api.mutate(UPDATE, id=live.id, terms=terms)
    else:
        api.mutate(CREATE, terms=terms)
