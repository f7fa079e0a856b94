"""Shopify as a `Platform`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import ClassVar

import httpx

from tminus.connectors.network import Network
from tminus.connectors.platforms.access import (
    filled_in,
    is_loopback,
    is_signed,
    location_named,
    secrets_in,
    shop_address,
)
from tminus.connectors.platforms.client import Client
from tminus.connectors.platforms.platform import (
    Credential,
    Customer,
    DiscountCode,
    Order,
    PlatformError,
    ShopInfo,
    Variant,
    Write,
    Written,
)
from tminus.connectors.platforms.shopify import catalogue, discounts, orders
from tminus.connectors.platforms.shopify.api import Api
from tminus.domain.reconcile import Label

SHOP = "{ shop { name currencyCode taxesIncluded } currentAppInstallation { accessScopes { handle } } }"
HOOKS = "query ($url: String!) { webhookSubscriptions(first: 50, uri: $url) { nodes { topic } } }"
ADD_HOOK = """mutation ($topic: WebhookSubscriptionTopic!, $url: String!) {
  webhookSubscriptionCreate(topic: $topic, webhookSubscription: {uri: $url}) { userErrors { message } }
}"""
TOPICS = (
    "PRODUCTS_CREATE",
    "PRODUCTS_UPDATE",
    "PRODUCTS_DELETE",
    "INVENTORY_LEVELS_UPDATE",
    "ORDERS_CREATE",
    "ORDERS_UPDATED",
    "CUSTOMERS_EMAIL_MARKETING_CONSENT_UPDATE",
)
WITHOUT_SCOPE = {
    "read_all_orders": "orders older than 60 days cannot be read. Import those from an export",
    "write_products": "prices cannot be written",
    "write_inventory": "stock cannot be written",
    "write_discounts": "discount codes cannot be made",
    "write_customers": "unsubscribes are not passed back",
}


class Shopify:
    title: ClassVar[str] = "Shopify"
    has_compare_at: ClassVar[bool] = True
    most_code_variants: ClassVar[int | None] = discounts.MOST_VARIANTS
    credentials: ClassVar[Sequence[Credential]] = (
        Credential("shop", "Shop address (example.myshopify.com)", secret=False),
        Credential("client_id", "Client ID", secret=False, required=False),
        Credential("client_secret", "Client secret", required=False),
        Credential("access_token", "Admin API access token, if the app has one", required=False),
        Credential("location", "Location, if not the primary one", secret=False, required=False),
    )

    def __init__(self, values: Mapping[str, str], network: Network) -> None:
        given = self._given = filled_in(self.credentials, values)
        if not (given["access_token"] or (given["client_id"] and given["client_secret"])):
            raise PlatformError("Give either the client ID and the client secret, or an Admin API access token.")
        self._api = Api(
            Client(network, self.title, _address(given["shop"]), secrets_in(self.credentials, given), {}), given
        )

    def close(self) -> None:
        self._api.client.close()

    def shop(self) -> ShopInfo:
        data = self._api.query(SHOP)
        shop, scopes = data["shop"], {scope["handle"] for scope in data["currentAppInstallation"]["accessScopes"]}
        notes = [f"Without the {scope} scope, {lack}." for scope, lack in WITHOUT_SCOPE.items() if scope not in scopes]
        if not self._given["client_secret"]:
            notes.append("Without the client secret, webhooks cannot be checked, so changes wait for the next sync.")
        _ = self._location  # A misspelt location is refused on connecting, not at the first sync.
        address = str(_address(self._given["shop"]))
        return ShopInfo(shop["name"], [address], shop["currencyCode"], shop["taxesIncluded"], tuple(notes))

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        return catalogue.variants(self._api, self._location, since)

    def orders(self, since: datetime | None) -> Iterator[Order]:
        return orders.orders(self._api, since)

    def customers(self, since: datetime | None) -> Iterator[Customer]:
        return orders.customers(self._api, since)

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        return catalogue.write_prices(self._api, writes)

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        return catalogue.write_stock(self._api, self._location, writes, key)

    def set_code(self, code: DiscountCode) -> None:
        discounts.set_code(self._api, code)

    def remove_code(self, code: str) -> None:
        discounts.remove_code(self._api, code)

    def unsubscribe(self, email: str) -> None:
        orders.unsubscribe(self._api, email)

    def subscribe_to_changes(self, url: str) -> Mapping[str, str]:
        def step() -> None:
            have = {hook["topic"] for hook in self._api.query(HOOKS, url=url)["webhookSubscriptions"]["nodes"]}
            for topic in TOPICS:
                if topic not in have:
                    self._api.mutate(ADD_HOOK, topic=topic, url=url)

        if self._given["client_secret"]:
            self._api.client.persist(step)
        return {}

    def is_genuine(self, url: str, headers: Mapping[str, str], body: bytes) -> bool:
        return is_signed(self._given["client_secret"], body, headers.get("x-shopify-hmac-sha256"))

    @cached_property
    def _location(self) -> str:
        if not self._given["location"]:
            return str(self._api.query("{ location { id } }")["location"]["id"])
        names = {node["id"]: node["name"] for node in self._api.pages("locations", "id name", None)}
        return location_named(self._given["location"], names)


def _address(typed: str) -> httpx.URL:
    if handle := re.fullmatch(r"(?:(?:https://)?admin\.shopify\.com/store/([a-z0-9-]+).*|([a-z0-9-]+))", typed.lower()):
        typed = f"{handle[1] or handle[2]}.myshopify.com"
    url = shop_address(typed)
    if not (url.host.endswith(".myshopify.com") or is_loopback(url.host)):
        raise PlatformError("Give the address that ends in .myshopify.com. It is in Shopify under Settings, Domains.")
    return url.copy_with(path="/")
