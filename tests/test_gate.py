"""What makes it impossible, rather than merely unusual, to write without an approval."""

import importlib
import pkgutil
import re
from pathlib import Path

import psycopg
import pytest

import tminus.tools
from tminus.db import proposals
from tminus.domain.proposal import Decision, Draft
from tminus.domain.refusal import Conflict
from tminus.graphs import resume
from tminus.tools.event import SetEvent
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.read import read_tool
from tminus.tools.write import WriteTool

SOURCE = Path(tminus.__file__).parent


def files_with(pattern):
    return {str(path.relative_to(SOURCE)) for path in SOURCE.rglob("*.py") if re.search(pattern, path.read_text())}


def test_the_write_tools_are_exactly_these():
    for module in pkgutil.iter_modules(tminus.tools.__path__):
        importlib.import_module(f"tminus.tools.{module.name}")
    declared = {tool.name for tool in WriteTool.__subclasses__()}
    assert (
        declared
        == {tool.name for tool in WRITE_TOOLS.values()}
        == {
            "place_purchase_order",
            "change_prices",
            "send_campaign",
            "set_event",
            "change_purchase_order",
            "receive_purchase_order",
            "adjust_stock",
            "transfer_stock",
            "end_sale",
            "set_discount_code",
            "stop_campaign",
            "edit_terms",
            "answer_quote",
            "close_shop_order",
            "call_outside_tool",
        }
    )


def test_only_the_gate_applies_and_only_one_place_interrupts():
    assert files_with(r"tool\.apply\(|\)\.apply\(") == {"tools/gate.py"}
    assert files_with(r"\binterrupt\(") == {"tools/waits.py"}


def test_the_stores_time_comes_from_the_app_alone():
    """Square dates a stock count by the real time, whatever the store's clock says."""
    readers = files_with(r"datetime\.now\(|date\.today\(|time\.time\(|\bnow\(\)")
    assert readers == {"app.py", "connectors/platforms/square/catalogue.py"}


def test_a_tool_that_is_not_pinned_cannot_propose(shop):
    class Unlisted(SetEvent):
        pass

    with pytest.raises(TypeError, match="pinned"), shop.write() as tx:
        resume.start_write(tx, Unlisted(), Draft(None), tx.now)


def test_a_read_tool_cannot_write_and_leaves_its_caller_able_to(shop):
    meddle = read_tool(lambda tx: tx.run("UPDATE products SET price = 1"))
    for transaction in (shop.read, shop.write):
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), transaction() as tx:
            meddle(tx)
    with shop.write() as tx:
        read_tool(lambda tx: tx.value("SELECT 1"))(tx)
        assert tx.run("UPDATE products SET title = title") == 4


@pytest.mark.parametrize("kind", ["purchase_order", "price_change", "campaign"])
def test_the_database_refuses_a_write_whose_proposal_is_not_approved(shop, kind):
    shop.add_event()
    waiting = shop.reach(kind)
    with pytest.raises(psycopg.errors.RaiseException, match="needs an approved proposal"), shop.write() as tx:
        tool, proposal = WRITE_TOOLS[kind], proposals.get(tx, waiting.id)
        tool.apply(tx, proposal, tool.change(tx, proposal))


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE proposals SET terms = '{}'",
        "UPDATE proposals SET status = 'open'",
        "UPDATE proposal_lines SET line = '{}'",
        "DELETE FROM proposals",
        "UPDATE audit SET actor = 'somebody else'",
        "DELETE FROM audit",
    ],
)
def test_proposals_and_the_audit_log_cannot_be_changed(shop, sql):
    shop.add_event()
    with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.RaiseException)), shop.write() as tx:
        tx.run(sql)


def test_a_gate_takes_no_decision_on_another_runs_proposal(shop):
    first, _ = shop.add_event(name="One"), shop.add_event(name="Two")
    shop.reach("purchase_order")
    other = next(each for each in shop.inbox() if each.event_id != first)
    with pytest.raises(Conflict, match="not one that this step waits for"), shop.write() as tx:
        resume.resume(tx, first, Decision(proposal_id=other.id, verdict="approve", by="Owner"))


def test_the_nodes_that_runs_are_parked_on_keep_their_names():
    assert set(resume.compiled("chain").nodes) >= {
        *("stock", "decide_stock", "pricing", "decide_pricing"),
        *("campaign", "decide_campaign", "copy", "check", "decide_check", "sale", "decide_sale", "review"),
    }
    assert set(resume.compiled("single_write").nodes) >= {"decide"}
    assert set(resume.compiled("restock").nodes) >= {"restock", "decide"}


def test_a_run_parked_on_a_node_that_is_gone_fails_loudly_instead_of_ending(shop, monkeypatch):
    shop.add_event()
    other_graph = resume.compiled("restock")
    monkeypatch.setattr(resume, "compiled", lambda name: other_graph)
    shop.advance_to("2027-11-13")
    assert "does not have" in shop.status().failing[0].cause
    monkeypatch.undo()
    shop.set(margin_floor=11)
    assert shop.inbox("purchase_order")
