"""The Shopify stand-in's store, in the shapes of the schema."""

from datetime import UTC, timedelta

from standins.store import moment

MAIN, OUTLET = "gid://shopify/Location/1", "gid://shopify/Location/2"
STATES = {"given": "SUBSCRIBED", "refused": "UNSUBSCRIBED", "unknown": "NOT_SUBSCRIBED"}


def gid(kind, number):
    return f"gid://shopify/{kind}/{number}"


def number_of(id, kind):
    assert id.startswith(gid(kind, "")), id
    return int(id.rpartition("/")[2])


def stamp(at):
    return at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Queries:
    def __init__(self, store, paged=True):
        self.store, self.paged = store, paged

    def connection(self, rows, show, changed=lambda row: row.changed):
        def resolve(_, first=None, after=None, query=None, **_defaults):
            assert first or not self.paged, "A connection needs `first`, except in a bulk query."
            found = list(rows)
            if query and query.startswith("product_ids:"):
                wanted = query.removeprefix("product_ids:").split(",")
                found = [row for row in found if str(row.product.id) in wanted]
            elif query:
                # Unquoted, the colons of a time would be read as more search terms.
                assert query.startswith("updated_at:>='") and query.endswith("Z'"), query
                found = [row for row in found if changed(row) >= moment(query.split("'")[1])]
            start = int(after or 0)
            end = start + first if self.paged else len(found)
            nodes = [show(row) for row in found[start:end]]
            more = {"hasNextPage": end < len(found), "endCursor": str(end)}
            return {"nodes": nodes, "edges": [{"node": node} for node in nodes], "pageInfo": more}

        return resolve

    def shop(self, _):
        return {"name": "Stand-in Shop", "currencyCode": self.store.currency.code, "taxesIncluded": False}

    def currentAppInstallation(self, _):
        return {"accessScopes": [{"handle": scope} for scope in self.store.scopes]}

    def location(self, _, id=MAIN):
        tracked = [item for item in self.store.items.values() if item.on_hand is not None]
        levels = self.connection(tracked, lambda item: {"item": self._inventory(item)}, lambda item: item.counted)
        return {"id": id, "name": "Warehouse" if id == MAIN else "Outlet", "inventoryLevels": levels}

    def locations(self, info, **page):
        return self.connection([MAIN, OUTLET], lambda id: self.location(info, id))(info, **page)

    def productVariants(self, info, **page):
        return self.connection(self.store.items.values(), self._variant)(info, **page)

    def products(self, info, **page):
        return self.connection(self.store.products.values(), self._product)(info, **page)

    def inventoryItems(self, info, **page):
        rows = self.store.items.values()
        return self.connection(rows, self._inventory, lambda item: item.own.get("costed", item.changed))(info, **page)

    def nodes(self, _, ids):
        items = [self.store.items.get(number_of(id, "ProductVariant")) for id in ids]
        return [item and self._variant(item) for item in items]

    def orders(self, info, **page):
        sales = self.store.sales.values()
        if "read_all_orders" not in self.store.scopes:
            sales = [sale for sale in sales if sale.placed_at > self.store.now() - timedelta(days=60)]
        return self.connection(sales, self._order)(info, **page)

    def customers(self, info, **page):
        return self.connection(self.store.shoppers.values(), self._customer)(info, **page)

    def customerByIdentifier(self, _, identifier):
        shopper = self.store.shoppers.get(identifier["emailAddress"].lower())
        return shopper and self._customer(shopper)

    def webhookSubscriptions(self, info, uri, **page):
        return self.connection([hook for hook in self.store.hooks if hook["uri"] == uri], dict)(info, **page)

    def bulkOperation(self, _, id):
        index = number_of(id, "BulkOperation")
        if self.store.replays.setdefault(id, "RUNNING") == "RUNNING":
            self.store.replays[id] = "polled"
            return {"id": id, "status": "RUNNING"}
        if self.store.export_status != "COMPLETED":
            return {"id": id, "status": self.store.export_status, "errorCode": "TIMEOUT"}
        url = f"{self.store.url}/exports/{index}?Signature=signed0link"
        return {"id": id, "status": "COMPLETED", "url": url if self.store.exports[index] else None}

    def codeDiscountNodeByCode(self, _, code):
        found = self.store.codes.get(code.upper())
        if found is None:
            return None
        variants = self.connection([self.store.item(sku) for sku in found.skus], self._variant)
        discount = {
            "__typename": "DiscountCodeBasic",
            "title": found.note,
            "startsAt": stamp(found.starts_at),
            "endsAt": found.ends_at and stamp(found.ends_at),
            "customerGets": {
                "value": {"__typename": "DiscountPercentage", "percentage": float(found.percent / 100)},
                "items": {"__typename": "DiscountProducts", "productVariants": variants},
            },
        }
        return {"id": gid("DiscountCodeNode", found.id), "codeDiscount": discount}

    def _product(self, product):
        return {
            "id": gid("Product", product.id),
            "title": product.title,
            "status": product.status.upper(),
            "isGiftCard": product.type == "gift card",
            "hasOnlyDefaultVariant": not product.has_options,
            "tags": product.tags,
            "description": f"All about {product.title}.",
            "productType": "",
            "publishedAt": None if product.hidden else stamp(product.changed),
            "vendor": product.vendor or "",
        }

    def _variant(self, item):
        return {
            "__typename": "ProductVariant",
            "id": gid("ProductVariant", item.id),
            "sku": item.sku or None,
            "title": item.option or "Default Title",
            "price": self.store.money(item.price),
            "compareAtPrice": self.store.money(item.compare_at),
            "product": self._product(item.product),
            "inventoryItem": self._inventory(item),
        }

    def _inventory(self, item):
        def level(_, locationId, **__):
            quantity = (item.on_hand or 0) if locationId == MAIN else item.own.get("outlet")
            if quantity is None:
                return None
            return {"quantities": lambda _, names: [{"quantity": {"available": quantity}[name]} for name in names]}

        return {
            "id": gid("InventoryItem", item.id),
            "tracked": item.on_hand is not None,
            "unitCost": None if item.cost is None else {"amount": str(item.cost)},
            "inventoryLevel": level,
            "variants": self.connection([item], self._variant),
        }

    def _order(self, sale):
        def line(sold):
            item, quantity, price = sold
            off = [{"allocatedAmountSet": {"shopMoney": {"amount": str(sale.discount * quantity)}}}]
            return {
                "id": gid("LineItem", next(self.store.ids)),
                "sku": item.sku,
                "quantity": quantity,
                "variant": self._variant(item) if item.id in self.store.items else None,
                "originalUnitPriceSet": {"shopMoney": {"amount": str(price + sale.discount)}},
                "discountAllocations": off if sale.discount else [],
            }

        parcels = [dict(zip(("company", "number", "url"), sale.tracking, strict=True))] if sale.tracking else []
        refunded = "REFUNDED" if sale.refunded >= sale.total else "PARTIALLY_REFUNDED"
        return {
            "id": gid("Order", sale.id),
            "name": sale.number,
            "email": sale.email,
            "test": False,
            "processedAt": stamp(sale.placed_at),
            "cancelledAt": stamp(sale.changed) if sale.cancelled else None,
            "displayFinancialStatus": refunded if sale.refunds else "PAID",
            "displayFulfillmentStatus": "FULFILLED" if parcels else "UNFULFILLED",
            "fulfillments": [{"status": "SUCCESS", "trackingInfo": [parcel]} for parcel in parcels],
            "lineItems": self.connection(sale.lines, line),
        }

    def _customer(self, shopper):
        first, _, last = shopper.name.partition(" ")
        state = STATES.get(shopper.consent, shopper.consent)
        address = {"emailAddress": shopper.email, "marketingState": state}
        return {"id": gid("Customer", shopper.id), "firstName": first, "lastName": last, "defaultEmailAddress": address}
