"""WooCommerce's REST API, as if behind a proxy that ends TLS. Its records are recorded ones, with new values."""

import base64
import json
import re
from decimal import Decimal, InvalidOperation

from standins.server import StandIn, signature
from standins.store import REFUSAL, Code, moment
from standins.woocommerce_records import Records, id_of


def price_from(text):
    try:
        return Decimal(str(text))
    except InvalidOperation:
        return None


class WooCommerceStandIn(StandIn):
    def __init__(self, shared, currency="USD"):
        super().__init__(currency)
        self.records = Records(self, shared)
        self.values = {
            "address": self.url,
            "consumer_key": "ck_consumer0key",
            "consumer_secret": "cs_consumer0secret",
            "webhook_secret": "webhook0secret",
        }
        self.lists_all_variations = True
        """False for a version before 10.3."""

    def webhook(self, url):
        body = json.dumps({"id": 1}).encode()
        secrets = [hook["secret"] for hook in self.hooks if hook["delivery_url"] == url]
        signed = signature(secrets[0] if secrets else self.values["webhook_secret"], body)
        return {"x-wc-webhook-topic": "product.updated", "x-wc-webhook-signature": signed}, body

    def reprice(self, item, price, compare_at):
        """A sale price that is not below the regular one is dropped without a word."""
        if compare_at is not None and (price is None or price >= compare_at):
            price, compare_at = compare_at, None
        super().reprice(item, price, compare_at)

    def is_write(self, request):
        return request.method != "GET"

    def throttled(self, request):
        return 429, b"Too Many Requests", {"retry-after": 7}

    def answer(self, request):
        keys = f"{self.values['consumer_key']}:{self.values['consumer_secret']}"
        if self.revoked or request.headers["authorization"] != f"Basic {base64.b64encode(keys.encode()).decode()}":
            return self.records.error("basic_over_http")
        path = request.path.removeprefix("/wp-json/wc/v3/")
        parent = int(found[1]) if (found := re.match(r"products/(\d+)/variations", path)) else None
        if request.method == "GET":
            return self._get(path, parent, request.query)
        if path.startswith("coupons"):
            return self._save_coupon(request, path.partition("/")[2])
        if path == "webhooks/batch":
            return self._save_hooks(request.json)
        assert path == (f"products/{parent}/variations/batch" if parent else "products/batch")
        if len(request.json["update"]) > 100:
            return self.records.error("batch101")
        return 200, {"update": [self._update(parent, given) for given in request.json["update"]]}

    def _get(self, path, parent, query):
        show = self.records
        settings = {"general/woocommerce_currency": self.currency.code, "tax/woocommerce_prices_include_tax": "no"}
        if path == "/wp-json/":
            return 200, {"name": "Stand-in Shop"}
        if path.startswith("settings/"):
            return 200, {"value": settings[path.removeprefix("settings/")]}
        if path == "products":
            return self._page(query, [(id_of(p), show.changed(p), p) for p in self.products.values()], show.product)
        if parent and parent not in self.products:
            return self._page(query, [], dict)
        if parent or (path == "variations" and self.lists_all_variations):
            items = self.products[parent].items if parent else self.items.values()
            rows = [(item.id, max(item.changed, item.counted), item) for item in items if item.option]
            return self._page(query, rows, show.variation)
        if path == "orders":
            return self._page(query, [(sale.id, sale.changed, sale) for sale in self.sales.values()], show.order)
        if path == "customers":
            assert "modified_after" not in query, "Customers cannot be filtered by time."
            return self._page(query, [(each.id, None, each) for each in self.shoppers.values()], show.customer)
        if path == "coupons":
            return 200, [show.coupon(name) for name in self.codes if name == query["code"].upper()]
        if path == "webhooks":
            return self._page(query, [(hook["id"], None, hook) for hook in self.hooks], dict)
        return 404, {"code": "rest_no_route", "message": "No route was found.", "data": {"status": 404}}

    def _page(self, query, rows, show):
        size, page = int(query.get("per_page", 10)), int(query.get("page", 1))
        if size > 100:
            return self.records.error("per_page101")
        if query.get("include"):
            wanted = {int(each) for each in query["include"].split(",")}
            rows = [row for row in rows if row[0] in wanted]
        if "modified_after" in query:
            assert query["dates_are_gmt"] == "true", "Otherwise the time is read in the site's own zone."
            rows = [row for row in rows if row[1].replace(microsecond=0) > moment(query["modified_after"])]
        rows.sort(key=lambda row: row[0], reverse=query.get("order", "desc") == "desc")
        body = [show(row[2]) for row in rows[(page - 1) * size : page * size]]
        if "_fields" in query:
            body = [{name: each[name] for name in query["_fields"].split(",") if name in each} for each in body]
        return 200, body, {"X-WP-Total": len(rows), "X-WP-TotalPages": -(-len(rows) // size)}

    def _update(self, parent, given):
        item = self.items.get(given["id"])
        if item is None:
            return self.records.line_error("batch_partial", given["id"])
        if item.option and not parent:
            return self.records.line_error("variation_via_products_batch", item.id)
        if item.refused:
            return {"id": item.id, "error": {"code": "locked", "message": REFUSAL, "data": {"status": 400}}}
        held = self.records.variation(item) if item.option else self.records.product(item.product)
        assert set(given) <= set(held)
        if "regular_price" in given or "sale_price" in given:
            regular, sale = (price_from((held | given)[name]) for name in ("regular_price", "sale_price"))
            if "sale_price" in item.own:
                item.own["sale_price"], sale = (held | given)["sale_price"], None
            self.reprice(item, *((regular, None) if sale is None else (sale, regular)))
        if "stock_quantity" in given and held["manage_stock"] is True:
            self.recount(item, given["stock_quantity"])
        meta = {each["key"]: each for each in held["meta_data"] + given.get("meta_data", [])}
        item.own["meta_data"] = list(meta.values())
        return self.records.variation(item) if item.option else self.records.product(item.product)

    def _save_coupon(self, request, id):
        name = next((name for name, code in self.codes.items() if str(code.id) == id), None)
        if request.method == "DELETE":
            assert request.query["force"] == "true", "Otherwise the coupon only goes to the bin."
            gone = self.records.coupon(name)
            del self.codes[name]
            return 200, gone
        given = request.json
        if not id and given["code"].upper() in self.codes:
            return self.records.error("coupon_dup")
        assert set(given) <= set(self.records.recorded["coupon"]["body"])
        assert given["discount_type"] == "percent" and isinstance(given["amount"], str)
        skus = sorted(self.items[each].sku for each in given["product_ids"])
        ends = moment(given["date_expires_gmt"])
        code = Code(Decimal(given["amount"]), None, ends, skus, given["description"], int(id or next(self.ids)))
        self.codes[given["code"].upper()] = code
        return 200 if id else 201, self.records.coupon(given["code"].upper())

    def _save_hooks(self, batch):
        created = [given | {"id": next(self.ids)} for given in batch.get("create", [])]
        self.hooks += created
        for given in batch.get("update", []):
            next(hook for hook in self.hooks if hook["id"] == given["id"]).update(given)
        return 200, {"create": created, "update": batch.get("update", [])}
