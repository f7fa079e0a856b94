"""The WooCommerce stand-in's store, poured into answers recorded from a real installation."""

import html
import json
from datetime import UTC, timedelta
from functools import cache

STATUSES = {"active": "publish", "draft": "draft", "archived": "private"}
SITE_OFFSET = timedelta(hours=-5)


@cache
def load_recorded(shared):
    return json.loads((shared / "specs/woocommerce/recorded.json").read_text())


def like(recorded, **values):
    """The recorded record with new values, which must be for fields that it has, and of the same JSON type."""
    for name, value in values.items():
        assert None in (value, recorded[name]) or type(value) is type(recorded[name]), name
    return recorded | values


def dates(name, at):
    utc = at.astimezone(UTC)
    return {name: f"{utc + SITE_OFFSET:%Y-%m-%dT%H:%M:%S}", f"{name}_gmt": f"{utc:%Y-%m-%dT%H:%M:%S}"}


def id_of(product):
    return product.id if product.has_options else product.items[0].id


class Records:
    def __init__(self, store, shared):
        self.store, self.recorded = store, load_recorded(shared)

    def error(self, name):
        return self.recorded[name]["status"], self.recorded[name]["body"]

    def line_error(self, name, id):
        return like(self.recorded[name]["body"]["update"][-1], id=id)

    def changed(self, product):
        item = product.items[0]
        return product.changed if product.has_options else max(product.changed, item.changed, item.counted)

    def product(self, product):
        shared = {
            "id": id_of(product),
            "name": html.escape(product.title, quote=False),
            "status": STATUSES[product.status],
            "catalog_visibility": "hidden" if product.hidden else "visible",
            "tags": [{"id": 1, "name": tag, "slug": tag.lower()} for tag in product.tags],
            "brands": [{"id": 1, "name": product.vendor, "slug": "brand"}] if product.vendor else [],
        }
        if product.has_options:
            return like(self.recorded["variable"]["body"], **shared, variations=[item.id for item in product.items])
        kind = "pw-gift-card" if product.type == "gift card" else "simple"
        return self._sellable(like(self.recorded["page"]["body"][0], **shared, type=kind), product.items[0])

    def variation(self, item):
        recorded = self.recorded["stock_unmanaged"]["body"]
        attributes = [like(recorded["attributes"][0], option=item.option)]
        return self._sellable(like(recorded, id=item.id, parent_id=item.product.id, attributes=attributes), item)

    def _sellable(self, record, item):
        on_sale = item.compare_at is not None
        price = self.store.money(item.price) or ""
        record = like(
            record,
            sku=item.sku,
            price=price,
            regular_price=self.store.money(item.compare_at) if on_sale else price,
            sale_price=price if on_sale else "",
            on_sale=on_sale,
            manage_stock=item.on_hand is not None,
            stock_quantity=item.on_hand,
        )
        # Not in the recording, where the feature was off. WooCommerce's source gives a JSON number.
        cost = {} if item.cost is None else {"cost_of_goods_sold": {"total_value": float(item.cost)}}
        return record | cost | item.own

    def order(self, sale):
        recorded, money = self.recorded["order"]["body"], self.store.money
        lines = [
            like(
                recorded["line_items"][0],
                product_id=(item.product.id if item.option else item.id) if item.id in self.store.items else 0,
                variation_id=item.id if item.option and item.id in self.store.items else 0,
                sku=item.sku if item.id in self.store.items else None,
                quantity=quantity,
                subtotal=money((price + sale.discount) * quantity),
                total=money(price * quantity),
            )
            | {"price": float(price)}
            for item, quantity, price in sale.lines
        ]
        names = "tracking_provider", "tracking_number", "custom_tracking_link"
        parcels = [dict(zip(names, sale.tracking, strict=True))] if sale.tracking else []
        status = "completed" if parcels else "processing"
        if sale.refunds and sale.refunded >= sale.total:
            status = "refunded"
        return like(
            recorded,
            **dates("date_created", sale.placed_at),
            id=sale.id,
            number=sale.number,
            status="cancelled" if sale.cancelled else status,
            total=money(sale.total),
            billing=like(recorded["billing"], email=sale.email or ""),
            line_items=lines,
            refunds=[{"id": 1, "reason": "", "total": money(-amount)} for amount, _ in sale.refunds],
            meta_data=[{"id": 1, "key": "_wc_shipment_tracking_items", "value": parcels}] if parcels else [],
        )

    def customer(self, shopper):
        first, _, last = shopper.name.partition(" ")
        given = {"id": shopper.id, "email": shopper.email, "first_name": first, "last_name": last}
        return like(self.recorded["customer"]["body"], **given, **dates("date_created", shopper.changed))

    def coupon(self, name):
        code = self.store.codes[name]
        return like(
            self.recorded["coupon"]["body"],
            **(dates("date_expires", code.ends_at) if code.ends_at else {}),
            id=code.id,
            code=name.lower(),
            amount=f"{code.percent:.2f}",
            description=code.note,
            product_ids=[self.store.item(sku).id for sku in code.skus],
        )
