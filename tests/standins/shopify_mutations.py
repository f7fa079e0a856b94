"""What the Shopify stand-in's mutations do."""

import json
from decimal import Decimal

from graphql import get_directive_values

from standins.shopify_queries import MAIN, gid, number_of
from standins.store import REFUSAL, Code, decimal, moment


def errors(message=None, **more):
    return {"userErrors": [{"message": message, **more}] if message else []}


def flattened(connection, parent=None):
    """A bulk query's lines: each node of a nested connection follows its parent, on a line of its own."""
    for edge in connection["edges"]:
        node = edge["node"]
        nested = [node.pop(name) for name, value in list(node.items()) if isinstance(value, dict) and "edges" in value]
        yield node | ({"__parentId": parent} if parent else {})
        for children in nested:
            yield from flattened(children, node["id"])


class Mutations:
    def __init__(self, store):
        self.store = store

    def bulkOperationRunQuery(self, _, query, groupObjects):
        (connection,) = self.store.execute(query, None).values()
        lines = list(flattened(connection))
        if not groupObjects:
            lines.sort(key=lambda line: "__parentId" in line)
        self.store.exports.append("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode())
        return errors() | {"bulkOperation": {"id": gid("BulkOperation", len(self.store.exports) - 1)}}

    def productVariantsBulkUpdate(self, _, productId, variants, allowPartialUpdates=False):
        assert len(variants) <= 250
        failed, accepted = [], []
        for index, given in enumerate(variants):
            item = self.store.items.get(number_of(given["id"], "ProductVariant"))
            if item is None or item.refused or item.product.id != number_of(productId, "Product"):
                message = REFUSAL if item and item.refused else "Product variant does not exist"
                failed.append({"field": ["variants", str(index), "id"], "message": message})
            else:
                accepted.append((item, given))
        for item, given in accepted if allowPartialUpdates or not failed else []:
            assert isinstance(given["price"], str)
            self.store.reprice(item, Decimal(given["price"]), decimal(given.get("compareAtPrice", item.compare_at)))
        return {"userErrors": failed}

    def inventorySetQuantities(self, info, input):
        directive = get_directive_values(
            info.schema.get_directive("idempotent"), info.field_nodes[0], info.variable_values
        )
        assert directive, "An inventory mutation needs @idempotent."
        if directive["key"] not in self.store.replays:
            self.store.replays[directive["key"]] = input, self._set_quantities(input)
        first, answer = self.store.replays[directive["key"]]
        return answer if first == input else errors("Other parameters", code="IDEMPOTENCY_KEY_PARAMETER_MISMATCH")

    def _set_quantities(self, input):
        assert input["name"] == "available" and input["reason"] == "correction"
        lines = [(self.store.items[number_of(q["inventoryItemId"], "InventoryItem")], q) for q in input["quantities"]]
        for item, given in lines:
            assert "changeFromQuantity" in given, "An inventory mutation needs changeFromQuantity."
            held = item.on_hand if given["locationId"] == MAIN else item.own["outlet"]
            if item.refused:
                return errors(REFUSAL, code="NON_MUTABLE_INVENTORY_ITEM")
            if given["changeFromQuantity"] not in (None, held):
                return errors("The quantity has changed.", code="CHANGE_FROM_QUANTITY_STALE")
        for item, given in lines:
            if given["locationId"] == MAIN:
                self.store.recount(item, given["quantity"])
            else:
                item.own["outlet"] = given["quantity"]
        return errors()

    def discountCodeBasicCreate(self, _, basicCodeDiscount):
        if basicCodeDiscount["code"].upper() in self.store.codes:
            return errors("Code must be unique.")
        assert basicCodeDiscount["context"] == {"all": "ALL"}
        return self._save_code(next(self.store.ids), [], basicCodeDiscount)

    def discountCodeBasicUpdate(self, _, id, basicCodeDiscount):
        code = self.store.codes[self._code_named(id)]
        return self._save_code(code.id, code.skus, basicCodeDiscount)

    def discountCodeDelete(self, _, id):
        del self.store.codes[self._code_named(id)]
        return errors()

    def _code_named(self, id):
        return next(name for name, code in self.store.codes.items() if code.id == number_of(id, "DiscountCodeNode"))

    def _save_code(self, id, skus, given):
        share, products = given["customerGets"]["value"]["percentage"], given["customerGets"]["items"]["products"]
        if not 0 <= share <= 1:
            return errors("Value must be between 0.0 and 1.0")
        added, removed = (
            {self.store.items[number_of(each, "ProductVariant")].sku for each in products.get(name, [])}
            for name in ("productVariantsToAdd", "productVariantsToRemove")
        )
        period = moment(given["startsAt"]), moment(given["endsAt"])
        self.store.codes[given["code"].upper()] = Code(
            Decimal(str(share)) * 100, *period, sorted({*skus, *added} - removed), given["title"], id
        )
        return errors()

    def customerEmailMarketingConsentUpdate(self, _, input):
        assert input["emailMarketingConsent"]["marketingState"] == "UNSUBSCRIBED"
        wanted = number_of(input["customerId"], "Customer")
        shopper = next(shopper for shopper in self.store.shoppers.values() if shopper.id == wanted)
        shopper.consent, shopper.changed = "refused", self.store.now()
        return errors()

    def webhookSubscriptionCreate(self, _, topic, webhookSubscription):
        hook = {"topic": topic, "uri": webhookSubscription["uri"]}
        if hook in self.store.hooks:
            return errors("Address for this topic has already been taken")
        self.store.hooks.append(hook)
        return errors()
