"""The fault harness, short. `make faults` runs it long."""

from dataclasses import replace

from faults import product, textbook
from faults.harness import Plan, run

SHORT = Plan(stores=3, events=2, longest_sale=1, subscribers=10, faults_a_day=12, webs=2, workers=1)


def test_whatever_breaks_what_was_approved_happens_once_and_nothing_else_does(tmp_path, shared):
    report = run(product, SHORT, tmp_path, shared)
    assert (report.findings, report.server_errors) == ([], [])
    assert report.faults.total() >= 15
    assert all(report.tally[each] for each in ("orders", "mails", "price changes", "deliveries"))


def test_the_harness_finds_the_textbook_patterns_doubles(tmp_path, shared):
    assert run(textbook, replace(SHORT, events=1, stores=2, seed=3), tmp_path, shared).kinds["doubled"]
