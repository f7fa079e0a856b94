"""Shopify's Admin API: its published schema, executed, with the rules that the schema cannot express."""

import gzip
import json
from functools import cache
from urllib.parse import parse_qsl

import graphql as gql

from standins.server import StandIn, signature
from standins.shopify_mutations import Mutations
from standins.shopify_queries import Queries

RULES = [*gql.specified_rules, gql.NoDeprecatedCustomRule]


@cache
def load_schema(shared):
    text = gzip.decompress((shared / "specs/shopify-admin-2026-10.graphql.gz").read_bytes()).decode()
    return gql.build_schema(text, assume_valid=True, no_location=True)


@cache
def checked(schema, text):
    document = gql.parse(text, no_location=True)
    errors = gql.validate(schema, document, RULES)
    assert not errors, errors
    return document


def cost(selections, variables):
    """A point for an object, times the size of each page or list of ids above it, and ten for a mutation."""
    total = 0
    for node in selections:
        if node.selection_set is None:
            continue
        inner = cost(node.selection_set.selections, variables)
        if isinstance(node, gql.InlineFragmentNode):
            total += inner
            continue
        given = {each.name.value: gql.value_from_ast_untyped(each.value, variables) for each in node.arguments or ()}
        assert given.get("first", 0) <= 250 and len(given.get("ids", ())) <= 250
        if "first" in given:
            total += 2 + given["first"] * inner
        elif "ids" in given:
            total += len(given["ids"]) * (1 + inner)
        elif node.name.value != "pageInfo":
            total += (10 if hasattr(Mutations, node.name.value) else 1) + inner
    return total


class ShopifyStandIn(StandIn):
    permanent_token = "shpat_permanent0token"

    def __init__(self, shared, currency="USD"):
        super().__init__(currency)
        self.schema = load_schema(shared)
        self.values = {"shop": self.url, "client_id": "client-1", "client_secret": "shpss_client0secret"}
        self.scopes = ["write_products", "write_inventory", "read_locations", "read_orders", "read_all_orders"]
        self.scopes += ["write_customers", "write_discounts"]
        self.tokens, self.exports, self.replays = [], [], {}
        self.export_status = "COMPLETED"

    def expire_token(self):
        self.tokens.clear()

    def webhook(self, url):
        body = json.dumps({"id": 1}).encode()
        signed = signature(self.values["client_secret"], body)
        return {"x-shopify-topic": "products/update", "x-shopify-hmac-sha256": signed}, body

    def is_write(self, request):
        text = request.json["query"] if request.path.endswith("graphql.json") else ""
        return text.lstrip().startswith("mutation") and "bulkOperationRunQuery" not in text

    def throttled(self, request):
        if not request.path.endswith("graphql.json"):
            return 429, {}
        bucket = {"maximumAvailable": 2000.0, "currentlyAvailable": 100, "restoreRate": 100.0}
        return 200, {
            "errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}],
            "extensions": {"cost": {"requestedQueryCost": 800, "actualQueryCost": None, "throttleStatus": bucket}},
        }

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            return self._grant(dict(parse_qsl(request.body.decode())))
        token = request.headers["x-shopify-access-token"]
        if request.path.startswith("/exports/"):
            assert token is None, "The token was sent to the download's host."
            assert request.query["Signature"] == "signed0link"
            return 200, self.exports[int(request.path.removeprefix("/exports/"))]
        assert request.path == "/admin/api/2026-10/graphql.json"
        if self.revoked or token not in [*self.tokens, self.permanent_token]:
            return 401, {"errors": "Invalid API key or access token"}
        text, variables = request.json["query"], request.json.get("variables") or {}
        assert cost(checked(self.schema, text).definitions[0].selection_set.selections, variables) <= 1000
        return 200, {"data": self.execute(text, variables)}

    def execute(self, text, variables):
        root = Mutations(self) if text.lstrip().startswith("mutation") else Queries(self, paged=variables is not None)
        result = gql.execute_sync(self.schema, checked(self.schema, text), root, variable_values=variables)
        assert not result.errors, result.errors
        return result.data

    def _grant(self, form):
        expected = {name: self.values[name] for name in ("client_id", "client_secret")}
        if self.revoked or form != expected | {"grant_type": "client_credentials"}:
            return 400, {"error": "invalid_client"}
        self.tokens.append(f"shpat_day0token{next(self.ids)}")
        return 200, {"access_token": self.tokens[-1], "scope": ",".join(self.scopes), "expires_in": 86399}
