"""Which figures of an answer are pointed out as the model's own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tminus.domain.figures import unchecked

INSTRUCTIONS = "You are the assistant of the merchant who runs Studio 12. Today is Friday 2027-11-12."
RESULTS = [
    {
        "about": "5,000 units are on PO-0012, due on 12 Nov at 12:30. See p12kx7ab.",
        "columns": ["id", "sku", "title", "runs_out_on", "on_hand", "price", "p90"],
        "rows": [
            [12, "MUG-12", "Set of 12 Mugs", "2027-12-12 12:12", 123, "1234.50", 7.6],
            [13, "22423", "Jug", None, 456, "16.50", 0],
        ],
        "more": "There are more rows. For them, call again with skip=12.",
    },
    {"about": "Box of 12 Candles", "facts": {"number": "#1001"}},
    {"about": "Call one with execute_tool.", "tools": [{"schema": {"description": "12 is a dozen"}}]},
    {"about": "From post.", "text": '{"created_at": "2026-12-12T12:12:12.012Z", "sent": [77,888]}'},
]


def own(answer):
    return unchecked(answer, ["Are 40 enough?", *map(json.dumps, RESULTS)], INSTRUCTIONS)


@pytest.mark.parametrize(
    "answer",
    [
        "12 units",
        "A total of 12 units",
        "$12",
        "12%",
        "12 may run out",
        "| 12 | mugs |",
        "12.",
        "In May: 12",
        "12 mugs",
    ],
)
def test_a_number_in_a_date_a_name_or_a_code_vouches_for_no_figure(answer):
    assert own(answer) == ["12"]


@pytest.mark.parametrize(
    "answer",
    [
        *("1,234.50", "1235", "1.234,50 € und 16,50 €", "456 and 123", "About 8, at p90", "77 and 888", "5000"),
        *("40 are enough", "These 2 products", "Order 1001 has 22423", "In 2027"),
        *("Studio 12 is well", "MUG-12, the set of 12 mugs, is on PO 12", "The box of 12 candles", "See p12kx7ab"),
        *(
            "On the 25th at 9am",
            "26–29 November 2027",
            "Nov 26 to 29, 2027",
            "am 28. März",
            "el 3 de mayo",
            "28/11/2027",
        ),
        *("1. Mugs\n2. Jugs\n3. Tea", "| 1 | Mug |\n| 2 | Jug |\n| 3 | Tea |"),
    ],
)
def test_a_given_figure_in_any_form_a_quoted_name_a_date_and_a_list_mark_pass(answer):
    assert own(answer) == []


def test_each_made_up_figure_is_named_once():
    assert own("1234.7, 99 or 99, and 5 by 28 Nov, or 90 in Dec 450") == ["1234.7", "99", "5", "90", "450"]


@given(st.integers(1, 999), st.datetimes())
def test_no_moment_gives_a_count(units, moment):
    result = json.dumps({"facts": {"at": moment.replace(year=2028).isoformat()}})
    assert unchecked(f"You have {units} units.", [result]) == [str(units)]
