"""Checks requests and answers against Square's OpenAPI document."""

import gzip
import json
import re
from functools import cache

from jsonschema import Draft4Validator

# The live API returns costs in this field, which the document leaves out.
UNDOCUMENTED = "item_variation_vendor_infos"


def strict(schema):
    """The document allows fields that it does not name, and so would let a misspelt one through."""
    if isinstance(schema, dict):
        closed = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
        return closed | {name: strict(value) for name, value in schema.items()}
    return schema


def sample(value):
    """Of a long list only the first three and the last are checked, since jsonschema is slow."""
    if isinstance(value, dict):
        return {name: sample(each) for name, each in value.items() if name != UNDOCUMENTED}
    if isinstance(value, list):
        return [sample(each) for each in value[:3] + value[3:][-1:]]
    return value


class Spec:
    def __init__(self, document):
        self._paths = document["paths"]
        self._components = {"schemas": strict(document["components"]["schemas"])}
        # The live API gives this for a stale version, though the document's list lacks it.
        self._components["schemas"]["ErrorCode"]["enum"].append("VERSION_MISMATCH")

    def operation(self, method, path):
        templates = [path] if path in self._paths else self._paths
        template = next(each for each in templates if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", each), path))
        operation = self._paths[template][method.lower()]
        assert not operation.get("deprecated"), path
        return operation

    def check(self, part, body):
        schema = part["content"]["application/json"]["schema"]
        Draft4Validator(schema | {"components": self._components}).validate(sample(body))


@cache
def load_spec(shared):
    return Spec(json.loads(gzip.decompress((shared / "specs/square/api.json.gz").read_bytes())))
