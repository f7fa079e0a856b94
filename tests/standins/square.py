"""Square's API. Each method named after an operation in the OpenAPI document answers it."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from standins.server import StandIn, signature
from standins.square_records import MAIN, OUTLET, Records, present
from standins.square_spec import load_spec
from standins.store import REFUSAL, moment

WRITES = ("/v2/catalog/batch-upsert", "/v2/inventory/changes/batch-create", "/v2/webhooks/subscriptions")


def error(code, detail, category="INVALID_REQUEST_ERROR"):
    return {"errors": [{"category": category, "code": code, "detail": detail}]}


def page(given, name, rows, show, most):
    start = int(given.get("cursor", 0))
    end = start + given.get("limit", 100)
    assert end - start <= most
    return present(**{name: [show(row) for row in rows[start:end]]}, cursor=str(end) if end < len(rows) else None)


def after(at, text):
    return text is None or at > moment(text)


class SquareStandIn(StandIn):
    has_compare_at = False

    def __init__(self, shared, currency="USD"):
        super().__init__(currency)
        self.spec, self.records = load_spec(shared), Records(self)
        self.values = {"access_token": "EAAAaccess0token", "address": self.url, "signature_key": "signature0key"}
        self._keys, self._counts = set(), []

    def webhook(self, url):
        body = json.dumps({"type": "catalog.version.updated"}).encode()
        return {"x-square-hmacsha256-signature": signature(self.values["signature_key"], url.encode() + body)}, body

    def refund_order(self, number, amount):
        """The sale's own order is not touched."""
        self.sales[number].refunds.append((Decimal(amount), self.now()))

    def is_write(self, request):
        return request.method != "GET" and request.path.startswith(WRITES)

    def throttled(self, request):
        return 429, error("RATE_LIMITED", "Slow down.", "RATE_LIMIT_ERROR")

    def answer(self, request):
        if self.revoked or request.headers["authorization"] != f"Bearer {self.values['access_token']}":
            return 401, error("UNAUTHORIZED", "This request could not be authorized.", "AUTHENTICATION_ERROR")
        assert request.headers["square-version"] == "2025-08-20"
        operation, given = self.spec.operation(request.method, request.path), request.json
        assert set(request.query) <= {each["name"] for each in operation.get("parameters", [])}
        if "requestBody" in operation:
            self.spec.check(operation["requestBody"], given)
        if key := given.get("idempotency_key"):
            assert key not in self._keys, "A write was sent again without comparing again."
            self._keys.add(key)
        body = getattr(self, operation["operationId"])(given or request.path.rpartition("/")[2])
        self.spec.check(operation["responses"]["200"], body)
        return 400 if "errors" in body else 200, body

    def _named(self, id):
        return self.items.get(int(id[1:])) if id.startswith("V") else None

    def RetrieveLocation(self, id):
        assert id == "main"
        return {"location": self.records.location(MAIN)}

    def ListLocations(self, _):
        return {"locations": [self.records.location(id) for id in (OUTLET, MAIN)]}

    def SearchCatalogObjects(self, given):
        kinds, since, show = given["object_types"], given.get("begin_time"), self.records
        rows = [(show.product, p) for p in self.products.values() if "ITEM" in kinds and after(p.changed, since)]
        rows += [
            (show.variation, i) for i in self.items.values() if "ITEM_VARIATION" in kinds and after(i.changed, since)
        ]
        if "CATEGORY" in kinds:
            rows += [(show.category, tag) for tag in sorted({t for p in self.products.values() for t in p.tags})]
        return page(given, "objects", rows, lambda row: row[0](row[1]), 1000)

    def BatchRetrieveCatalogObjects(self, given):
        ids = given["object_ids"]
        assert 0 < len(ids) <= 1000
        products = [self.products.get(int(id[1:])) for id in ids if id.startswith("I")]
        variations = [self.records.variation(item) for item in map(self._named, ids) if item]
        return present(objects=variations + [self.records.product(each) for each in products if each])

    def BatchUpsertCatalogObjects(self, given):
        (batch,) = given["batches"]
        assert len(batch["objects"]) <= 1000
        lines = [(self._named(sent["id"]), sent) for sent in batch["objects"]]
        for item, sent in lines:
            if item is None or item.refused:
                return error("INVALID_VALUE", REFUSAL if item else "No such object.")
            if sent.get("version") != item.version:
                return error("VERSION_MISMATCH", "Object version does not match latest database version.")
        for item, sent in lines:
            data, held = sent["item_variation_data"], self.records.variation(item)["item_variation_data"]
            assert set(held) <= set(data), "An upsert replaces the whole object, so a field left out is erased."
            assert data["price_money"]["currency"] == self.currency.code
            item.own["location_overrides"] = data.get("location_overrides")
            self.reprice(item, data["price_money"]["amount"] * self.currency.unit, None)
        return {"objects": [self.records.variation(item) for item, _ in lines]}

    def BatchRetrieveInventoryCounts(self, given):
        (location,), ids = given["location_ids"], given.get("catalog_object_ids")
        assert given["states"] == ["IN_STOCK"] and len(ids or ()) <= 1000
        items = filter(None, map(self._named, ids)) if ids else self.items.values()
        held = [i for i in items if (i.on_hand is not None if location == MAIN else "outlet" in i.own)]
        rows = [item for item in held if after(item.counted, given.get("updated_after"))]
        return page(given, "counts", rows, lambda item: self.records.count(item, location), 1000)

    def BatchChangeInventory(self, given):
        counts = [change["physical_count"] for change in given["changes"]]
        assert len(counts) <= 100 and given["ignore_unchanged_counts"] is False
        if any(self._named(count["catalog_object_id"]).refused for count in counts):
            return error("INVALID_VALUE", REFUSAL)
        for count in counts:
            assert timedelta(0) <= datetime.now(UTC) - moment(count["occurred_at"]) < timedelta(hours=24)
            item = self._named(count["catalog_object_id"])
            if count["location_id"] == MAIN:
                self.recount(item, int(count["quantity"]))
            else:
                item.own["outlet"] = int(count["quantity"])
        self._counts += counts
        return {}

    def BatchRetrieveInventoryChanges(self, given):
        wanted = set(given["catalog_object_ids"])
        assert len(wanted) <= 500
        rows = [count for count in self._counts if count["catalog_object_id"] in wanted]
        return page(given, "changes", rows, lambda count: {"type": "PHYSICAL_COUNT", "physical_count": count}, 1000)

    def SearchOrders(self, given):
        query = given["query"]
        assert query["sort"]["sort_field"] == "UPDATED_AT", "The sort must be on the field of the time filter."
        since = query["filter"].get("date_time_filter", {}).get("updated_at", {}).get("start_at")
        orders = [
            each for sale in self.sales.values() for each in (self.records.order(sale), *self.records.returns(sale))
        ]
        rows = [each for each in orders if not since or moment(each["updated_at"]) >= moment(since)]
        rows.sort(
            key=lambda each: (each["updated_at"], "returns" in each), reverse=query["sort"]["sort_order"] == "DESC"
        )
        return page(given, "orders", rows if MAIN in given["location_ids"] else [], dict, 1000)

    def BatchRetrieveOrders(self, given):
        assert len(given["order_ids"]) <= 100
        return present(orders=[self.records.order(self.sales[id]) for id in given["order_ids"]])

    def GetPayment(self, id):
        sale = next(sale for sale in self.sales.values() if f"T{sale.id}" == id)
        return {"payment": {"id": id, "refunded_money": self.records.money(sale.refunded)}}

    def SearchCustomers(self, given):
        since = given.get("query", {}).get("filter", {}).get("updated_at", {}).get("start_at")
        rows = [each for each in self.shoppers.values() if not since or each.changed >= moment(since)]
        return page(given, "customers", rows, self.records.customer, 100)

    def BulkRetrieveCustomers(self, given):
        assert 0 < len(given["customer_ids"]) <= 100
        found = [each for each in self.shoppers.values() if f"P{each.id}" in given["customer_ids"]]
        return {"responses": {f"P{each.id}": {"customer": self.records.customer(each)} for each in found}}

    def ListWebhookSubscriptions(self, _):
        return present(subscriptions=self.hooks)

    def CreateWebhookSubscription(self, given):
        self.hooks.append(given["subscription"] | {"id": f"W{next(self.ids)}"})
        return self.RetrieveWebhookSubscription(self.hooks[-1]["id"])

    def RetrieveWebhookSubscription(self, id):
        hook = next(hook for hook in self.hooks if hook["id"] == id)
        return {"subscription": hook | {"signature_key": self.values["signature_key"]}}
