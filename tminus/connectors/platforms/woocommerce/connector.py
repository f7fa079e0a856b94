"""WooCommerce as a `Platform`."""

import base64
import hmac
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import ClassVar

from tminus.connectors.network import Network
from tminus.connectors.platforms.access import filled_in, is_signed, secrets_in, shop_address
from tminus.connectors.platforms.client import Client
from tminus.connectors.platforms.platform import (
    Credential,
    Customer,
    DiscountCode,
    Order,
    ShopInfo,
    Variant,
    Write,
    Written,
)
from tminus.connectors.platforms.woocommerce import coupons, orders
from tminus.connectors.platforms.woocommerce.api import Api, reason
from tminus.connectors.platforms.woocommerce.catalogue import Catalogue
from tminus.domain.reconcile import Label

TOPICS = ("product.created", "product.updated", "product.deleted", "order.created", "order.updated")
NOTES = (
    "WooCommerce does not record consent to marketing. Import your audience from your mail provider.",
    "A WooCommerce coupon has no start date: it works from the moment it is made.",
)


class WooCommerce:
    title: ClassVar[str] = "WooCommerce"
    has_compare_at: ClassVar[bool] = True
    most_code_variants: ClassVar[int | None] = None
    credentials: ClassVar[Sequence[Credential]] = (
        Credential("address", "Shop address (https://example.com)", secret=False),
        Credential("consumer_key", "Consumer key"),
        Credential("consumer_secret", "Consumer secret"),
        Credential("webhook_secret", "Webhook secret, if you set up webhooks yourself", required=False),
    )

    def __init__(self, values: Mapping[str, str], network: Network) -> None:
        given = filled_in(self.credentials, values)
        # Derived, not random, so that a crash between subscribing and saving loses nothing.
        derived = hmac.new(given["consumer_secret"].encode(), b"T-Minus webhooks", "sha256").hexdigest()
        self._webhook_secret = given["webhook_secret"] or derived
        basic = base64.b64encode(f"{given['consumer_key']}:{given['consumer_secret']}".encode()).decode()
        secrets = [*secrets_in(self.credentials, given), basic, derived]
        self._address = shop_address(given["address"])
        self._api = Api(Client(network, self.title, self._address, secrets, {"authorization": f"Basic {basic}"}))
        self._catalogue = Catalogue(self._api)

    def close(self) -> None:
        self._api.client.close()

    def shop(self) -> ShopInfo:
        currency = self._api.get("settings/general/woocommerce_currency")["value"]
        with_tax = self._api.get("settings/tax/woocommerce_prices_include_tax")["value"] == "yes"
        # A site has no id, and may change its name or move to another address.
        name = self._api.site_name()
        return ShopInfo(name, [str(self._address), name], currency, with_tax, NOTES)

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        return self._catalogue.variants(since)

    def orders(self, since: datetime | None) -> Iterator[Order]:
        return orders.orders(self._api, since)

    def customers(self, since: datetime | None) -> Iterator[Customer]:
        return orders.customers(self._api, since)

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        return self._catalogue.write_prices(writes)

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        return self._catalogue.write_stock(writes, key)

    def set_code(self, code: DiscountCode) -> None:
        coupons.set_code(self._api, code)

    def remove_code(self, code: str) -> None:
        coupons.remove_code(self._api, code)

    def unsubscribe(self, email: str) -> None:
        pass

    def subscribe_to_changes(self, url: str) -> Mapping[str, str]:
        """Also revives a webhook that WooCommerce has switched off after failed deliveries."""

        def step() -> None:
            hooks = self._api.pages("webhooks", "id,topic,delivery_url")
            have = {hook["topic"]: hook["id"] for hook in hooks if hook["delivery_url"] == url}
            terms = {"name": "T-Minus", "status": "active", "delivery_url": url, "secret": self._webhook_secret}
            batch = {
                "create": [terms | {"topic": topic} for topic in TOPICS if topic not in have],
                "update": [terms | {"id": have[topic]} for topic in TOPICS if topic in have],
            }
            for hooks in self._api.send("POST", "webhooks/batch", batch).values():
                for hook in hooks:
                    if "error" in hook:
                        raise self._api.client.refusal(reason(hook["error"]))

        self._api.client.persist(step)
        return {}

    def is_genuine(self, url: str, headers: Mapping[str, str], body: bytes) -> bool:
        return is_signed(self._webhook_secret, body, headers.get("x-wc-webhook-signature"))
