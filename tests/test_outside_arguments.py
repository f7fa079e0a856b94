"""Another service's patterns are obeyed, and none can hold a call up."""

import pytest

from tminus.domain.outside import OutsideTool
from tminus.domain.outside_arguments import exact
from tminus.domain.refusal import Refusal

ENDLESS, LONG = "^(a|aa)+$", "a" * 70 + "!"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def check(schema, arguments):
    return exact(OutsideTool("post__text", "post", 1, "text", "", schema, "", "write", False, "", False), arguments)


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"patternProperties": {ENDLESS: {}}}, {LONG: 1}),
        (
            {"properties": {"to": {"unevaluatedProperties": False, "patternProperties": {ENDLESS: {}}}}},
            {"to": {LONG: 1}},
        ),
        ({"properties": {"to": {"$schema": DRAFT_7, "pattern": ENDLESS}}}, {"to": LONG}),
    ],
)
def test_a_pattern_that_would_never_end_is_given_up_on(schema, arguments):
    with pytest.raises(Refusal, match="cannot be checked"):
        check(schema, arguments)


def test_names_are_held_to_their_patterns():
    patterns = {r"^\p{Lu}": {"type": "integer"}, "$": {"minimum": 1}}
    assert check({"patternProperties": patterns}, {"Éa.": 1, "x": "y"})
    assert check({"properties": {"patternProperties": {"type": "object"}}}, {"patternProperties": {}})
    for arguments, said in (({"Éa.": "x"}, "not of type 'integer'"), ({"É": 0}, "less than the minimum")):
        with pytest.raises(Refusal, match=said):
            check({"patternProperties": patterns}, arguments)
    with pytest.raises(Refusal, match=r"'b' does not match any of the regexes: '\^a'"):
        check({"patternProperties": {"^a": {}}, "additionalProperties": False}, {"ab": 1, "b": 2})
