"""Shopify's orders and customers."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from typing import Literal

from tminus.connectors.platforms.client import Json
from tminus.connectors.platforms.platform import Customer, Order, PlatformError, SoldLine
from tminus.connectors.platforms.shopify.api import Api, changed_since
from tminus.connectors.platforms.values import full_name, moment, unit_price
from tminus.domain.customer_orders import Parcel

ORDER_FIELDS = """id name email test processedAt cancelledAt displayFinancialStatus displayFulfillmentStatus
  fulfillments { status trackingInfo { company number url } }
  lineItems { edges { node {
    id sku quantity variant { id }
    originalUnitPriceSet { shopMoney { amount } }
    discountAllocations { allocatedAmountSet { shopMoney { amount } } }
  } } }"""
CUSTOMER_FIELDS = "id firstName lastName defaultEmailAddress { emailAddress marketingState }"
FIND_CUSTOMER = f"""query ($email: String!) {{
  customerByIdentifier(identifier: {{emailAddress: $email}}) {{ {CUSTOMER_FIELDS} }}
}}"""
UNSUBSCRIBE = """mutation ($id: ID!) {
  customerEmailMarketingConsentUpdate(input: {customerId: $id, emailMarketingConsent: {marketingState: UNSUBSCRIBED}}) {
    userErrors { message }
  }
}"""
FULFILMENT: dict[str, Literal["partial", "fulfilled"]] = {
    "FULFILLED": "fulfilled",
    "FULFILLMENT_NOT_REQUIRED": "fulfilled",
    "PARTIALLY_FULFILLED": "partial",
}
CONSENT: dict[str, Literal["given", "refused"]] = {"SUBSCRIBED": "given", "UNSUBSCRIBED": "refused"}


def orders(api: Api, since: datetime | None) -> Iterator[Order]:
    """Always a bulk read: with their lines, only a handful of orders fit in an ordinary request."""
    search = changed_since(since) if since else None
    if search and not any(api.pages("orders", "id", search)):
        return
    rows = api.export("orders", ORDER_FIELDS, search, grouped=True)
    for _, (order, *lines) in groupby(rows, lambda row: row.get("__parentId", row["id"])):
        if "__parentId" in order:
            raise PlatformError("Shopify's export has an order's lines apart from the order. Sync again.")
        yield _order(order, lines)


def customers(api: Api, since: datetime | None) -> Iterator[Customer]:
    if since is None:
        nodes = api.export("customers", CUSTOMER_FIELDS)
    else:
        nodes = api.pages("customers", CUSTOMER_FIELDS, changed_since(since))
    for node in nodes:
        if address := node["defaultEmailAddress"]:
            name = full_name(node["firstName"], node["lastName"])
            yield Customer(address["emailAddress"], name, CONSENT.get(address["marketingState"], "unknown"))


def unsubscribe(api: Api, email: str) -> None:
    def step() -> None:
        customer = api.query(FIND_CUSTOMER, email=email)["customerByIdentifier"]
        if customer and customer["defaultEmailAddress"]["marketingState"] != "UNSUBSCRIBED":
            api.mutate(UNSUBSCRIBE, id=customer["id"])

    api.client.persist(step)


def _order(order: Json, lines: list[Json]) -> Order:
    unpaid = order["displayFinancialStatus"] in ("REFUNDED", "VOIDED", "EXPIRED")
    sent = [each for each in order["fulfillments"] if each["status"] not in ("CANCELLED", "ERROR", "FAILURE")]
    return Order(
        number=order["name"],
        # An order brought over from another platform has its true date here, and the day of the move in `createdAt`.
        placed_at=moment(order["processedAt"]),
        email=order["email"] or None,
        void=bool(order["cancelledAt"] or order["test"] or unpaid),
        lines=tuple(_line(line) for line in lines if line["quantity"] > 0),
        fulfilment=FULFILMENT.get(order["displayFulfillmentStatus"], "unfulfilled"),
        parcels=tuple(Parcel(t["company"], t["number"], t["url"]) for each in sent for t in each["trackingInfo"]),
    )


def _line(line: Json) -> SoldLine:
    quantity = line["quantity"]
    off = sum(Decimal(each["allocatedAmountSet"]["shopMoney"]["amount"]) for each in line["discountAllocations"])
    paid = Decimal(line["originalUnitPriceSet"]["shopMoney"]["amount"]) * quantity - off
    return SoldLine(line["variant"] and line["variant"]["id"], line["sku"] or "", quantity, unit_price(paid, quantity))
