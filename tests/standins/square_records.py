"""The Square stand-in's store, in the shapes of Square's API."""

from datetime import UTC

MAIN, OUTLET = "LMAIN", "LOUTLET"


def stamp(at):
    return at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def present(**fields):
    """Square leaves out what is empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


class Records:
    def __init__(self, store):
        self.store = store

    def money(self, amount):
        currency = self.store.currency
        return None if amount is None else {"amount": int(amount / currency.unit), "currency": currency.code}

    def location(self, id):
        name = "Warehouse" if id == MAIN else "Outlet"
        business = {"merchant_id": "M1", "business_name": "Stand-in Shop"}
        return {"id": id, "name": name, **business, "currency": self.store.currency.code}

    def category(self, name):
        return {"type": "CATEGORY", "id": f"C{name}", "category_data": {"name": name}}

    def product(self, product):
        data = present(
            name=product.title,
            product_type={"gift card": "GIFT_CARD", "fee": "DONATION", None: "REGULAR"}[product.type],
            is_archived=product.status != "active",
            categories=[{"id": f"C{tag}"} for tag in product.tags],
            variations=[self.variation(item) for item in product.items],
        )
        return {"type": "ITEM", "id": f"I{product.id}", "present_at_all_locations": True, "item_data": data}

    def variation(self, item):
        cost = {"item_variation_vendor_info_data": {"price_money": self.money(item.cost)}}
        data = present(
            item_id=f"I{item.product.id}",
            name=item.option or "Regular",
            sku=item.sku,
            pricing_type="VARIABLE_PRICING" if item.price is None else "FIXED_PRICING",
            price_money=self.money(item.price),
            track_inventory=item.on_hand is not None,
            location_overrides=item.own.get("location_overrides"),
            item_variation_vendor_infos=None if item.cost is None else [cost],
        )
        identity = {"type": "ITEM_VARIATION", "id": f"V{item.id}", "version": item.version}
        return identity | {"present_at_all_locations": True, "item_variation_data": data}

    def count(self, item, location):
        quantity = item.on_hand if location == MAIN else item.own["outlet"]
        return {
            "catalog_object_id": f"V{item.id}",
            "state": "IN_STOCK",
            "location_id": location,
            "quantity": str(quantity),
        }

    def order(self, sale):
        lines = [
            {
                "catalog_object_id": f"V{item.id}",
                "quantity": str(quantity),
                "base_price_money": self.money(price + sale.discount),
                "gross_sales_money": self.money((price + sale.discount) * quantity),
                "total_discount_money": self.money(sale.discount * quantity),
            }
            for item, quantity, price in sale.lines
        ]
        parcel = dict(zip(("carrier", "tracking_number", "tracking_url"), sale.tracking or (), strict=False))
        shopper = self.store.shoppers.get((sale.email or "").lower())
        recipient = {} if shopper else {"recipient": present(email_address=sale.email)}
        state = "COMPLETED" if parcel else "PROPOSED"
        return present(
            id=sale.number,
            location_id=MAIN,
            customer_id=shopper and f"P{shopper.id}",
            created_at=stamp(sale.placed_at),
            updated_at=stamp(sale.changed),
            state="CANCELED" if sale.cancelled else "COMPLETED" if parcel else "OPEN",
            line_items=lines,
            total_money=self.money(sale.total),
            tenders=[{"id": f"T{sale.id}", "type": "CARD"}],
            fulfillments=[{"type": "SHIPMENT", "state": state, "shipment_details": parcel | recipient}],
        )

    def returns(self, sale):
        """A refund is an order of its own, which points at the sale."""
        return [
            {
                "id": f"R{sale.id}-{index}",
                "location_id": MAIN,
                "created_at": stamp(at),
                "updated_at": stamp(at),
                "state": "COMPLETED",
                "returns": [{"source_order_id": sale.number, "return_amounts": {"total_money": self.money(amount)}}],
            }
            for index, (amount, at) in enumerate(sale.refunds)
        ]

    def customer(self, shopper):
        first, _, last = shopper.name.partition(" ")
        preferences = {"email_unsubscribed": shopper.consent == "refused"}
        return present(
            id=f"P{shopper.id}",
            email_address=shopper.email,
            given_name=first,
            family_name=last,
            preferences=preferences,
        )
