"""Square as a `Platform`."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import ClassVar

from tminus.connectors.network import Network
from tminus.connectors.platforms.access import filled_in, is_signed, location_named, secrets_in, shop_address
from tminus.connectors.platforms.client import Client, Json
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
from tminus.connectors.platforms.square import orders
from tminus.connectors.platforms.square.api import VERSION, Api
from tminus.connectors.platforms.square.catalogue import Catalogue
from tminus.domain.reconcile import Label

ADDRESS = "https://connect.squareup.com"
EVENTS = ("catalog.version.updated", "inventory.count.updated", "order.created", "order.updated", "customer.updated")
NOTES = (
    "Square's API has no struck-through price and no discount codes.",
    "Square records who has unsubscribed, but not who has consented. Import your audience from your mail provider.",
)


class Square:
    title: ClassVar[str] = "Square"
    has_compare_at: ClassVar[bool] = False
    most_code_variants: ClassVar[int | None] = 0
    credentials: ClassVar[Sequence[Credential]] = (
        Credential("access_token", "Access token"),
        Credential("location", "Location, if not the main one", secret=False, required=False),
        Credential("address", "API address, for the sandbox only", secret=False, required=False),
        Credential("signature_key", "Webhook signature key, if you set up webhooks yourself", required=False),
    )

    def __init__(self, values: Mapping[str, str], network: Network) -> None:
        given = self._given = filled_in(self.credentials, values)
        headers = {"authorization": f"Bearer {given['access_token']}", "square-version": VERSION}
        address = shop_address(given["address"] or ADDRESS)
        self._api = Api(Client(network, self.title, address, secrets_in(self.credentials, given), headers))

    def close(self) -> None:
        self._api.client.close()

    def shop(self) -> ShopInfo:
        location = self._location
        scope = f'Stock and orders are those of the location "{location["name"]}".'
        name = location.get("business_name") or location["name"]
        return ShopInfo(name, [location["merchant_id"]], location["currency"], None, (*NOTES, scope))

    def variants(self, since: datetime | None) -> Iterator[Variant]:
        return self._catalogue.variants(since)

    def orders(self, since: datetime | None) -> Iterator[Order]:
        return orders.orders(self._api, self._location["id"], since)

    def customers(self, since: datetime | None) -> Iterator[Customer]:
        return orders.customers(self._api, since)

    def write_prices(self, writes: Sequence[Write[Label]]) -> Iterator[Written[Label]]:
        return self._catalogue.write_prices(writes)

    def write_stock(self, writes: Sequence[Write[int]], key: str) -> Iterator[Written[int]]:
        return self._catalogue.write_stock(writes, key)

    def set_code(self, code: DiscountCode) -> None:
        pass

    def remove_code(self, code: str) -> None:
        pass

    def unsubscribe(self, email: str) -> None:
        pass

    def subscribe_to_changes(self, url: str) -> Mapping[str, str]:
        def step() -> Json:
            for hook in self._api.ask("webhooks/subscriptions").get("subscriptions", []):
                if hook["notification_url"] == url:
                    # The list leaves the key out.
                    return self._api.ask(f"webhooks/subscriptions/{hook['id']}")
            hook = {"name": "T-Minus", "event_types": EVENTS, "notification_url": url, "api_version": VERSION}
            return self._api.send(
                "webhooks/subscriptions", {"idempotency_key": str(uuid.uuid4()), "subscription": hook}
            )

        self._given["signature_key"] = self._api.client.persist(step)["subscription"]["signature_key"]
        return {"signature_key": self._given["signature_key"]}

    def is_genuine(self, url: str, headers: Mapping[str, str], body: bytes) -> bool:
        signature = headers.get("x-square-hmacsha256-signature")
        return is_signed(self._given["signature_key"], url.encode() + body, signature)

    @cached_property
    def _location(self) -> Json:
        if not self._given["location"]:
            return self._api.ask("locations/main")["location"]
        known = {each["id"]: each for each in self._api.ask("locations")["locations"]}
        return known[location_named(self._given["location"], {id: each["name"] for id, each in known.items()})]

    @property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self._api, self._location["id"])
