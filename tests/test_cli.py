from collections import Counter
from decimal import Decimal

import pytest
from shop import DAILY, write_files

INIT = ("--currency", "GBP", "--timezone", "Europe/London", "--rehearsal")


def approve_until(terminal, time):
    seen = []
    while True:
        now = terminal.json("clock", "advance", "--to", time)["now"]
        if waiting := terminal.json("inbox"):
            seen += [(now[:10], each) for each in waiting]
            terminal.run("approve", *(each["id"] for each in waiting))
        elif now.startswith(time):
            return seen


def test_every_command_works_with_no_server_running_and_leaves_none(new_home, tmp_path):
    home, files = new_home, write_files(tmp_path, "2027-08-01", "2027-12-31")
    home.run("init", "Shop", *INIT, "2027-11-05")
    assert len(home.json("import", *files)["files"]) == 4
    assert home.json("settings", "cash_cap=9000", "restock_weeks=0")["cash_cap"] == "9000"
    event = home.json("event", "add", "Sale", "--start", "2027-11-26", "--end", "2027-11-29", "--discount", "20")["id"]
    assert home.json("clock", "advance", "--to", "2027-12-01")["now"] == "2027-11-12T09:00:00+00:00"

    (waiting,) = home.json("inbox")
    assert waiting.keys() >= {"id", "kind", "event", "title", "decide_by"} and waiting["event"] == "Sale"
    assert "in stock" in home.run("show", waiting["id"])
    order = home.json("edit", waiting["id"], "--set", "MUG=240", "--set", "JUG=drop")["id"]
    (line,) = home.json("show", order)["lines"]
    assert (line["sku"], line["quantity"], line["unit_cost"]) == ("MUG", 240, "5.00")
    assert home.attempt("approve", order, "typo").returncode == 1 and home.json("show", order)["status"] == "open"
    assert "PO-0001" in home.run("approve", order)
    assert [(row["sku"], row["quantity"]) for row in home.export("purchase-orders")] == [("MUG", "240")]
    assert "already approved by" in home.attempt("reject", order).stderr

    home.run("clock", "advance", "--to", "2027-11-20", "--no-stop")
    expired = home.json("status")["expired"][0]["id"]
    assert "new draft follows" in home.run("reject", home.json("redraft", expired)["id"], "--reason", "at most 15%")
    chain = home.json("event", "show", event)
    assert home.run("artifact", chain["steps"][0]["artifacts"][1]["id"]).startswith("sku,")
    assert "240 x MUG" in home.run("mail", chain["messages"][0]["id"])
    assert "PO-0001 with Potter" in home.run("event", "move", event, "--start", "2027-12-10")
    assert home.json("event", "cancel", event)["event"]["status"] == "cancelled"
    assert "cancelled" in home.run("event", "list") and "Cancelled Sale" in home.run("audit")
    assert home.postgres_pid() is None


def test_mistakes_get_a_sentence_on_standard_error_and_no_traceback(new_home, database_url):
    new_home.env["TMINUS_DATABASE_URL"] = database_url

    def refused(*arguments):
        result = new_home.attempt(*arguments, "--json")
        assert result.returncode and result.stdout == "" and "Traceback" not in result.stderr
        return result.stderr

    assert "tminus init" in refused("inbox")
    assert "three-letter code" in refused("init", "A", "--currency", "pounds", "--timezone", "UTC")
    assert 'Did you mean "Europe/London"' in refused("init", "A", "--currency", "GBP", "--timezone", "Europe/Londn")
    for name in "AB":
        new_home.run("init", name, *INIT, "2027-11-05")
    assert "already a store" in refused("init", "a", *INIT, "2027-11-05")
    assert '--store: "A", "B"' in refused("inbox")
    assert new_home.json("--store", "a", "inbox") == new_home.json("inbox", "--store", "B") == []
    assert "No such file" in refused("import", "missing.csv", "--store", "A")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("TMINUS_DATABASE_URL", "hunter2 nonsense", "must look like"),
        ("TMINUS_DATABASE_URL", "postgresql://me:hunter2@/db?host=/nonexistent", "cannot be reached"),
        ("TMINUS_SMTP_URL", "http://me:hunter2@localhost", "TMINUS_SMTP_URL is not valid"),
        ("TMINUS_HOME", "/dev/null/home", "cannot be used as a folder"),
    ],
)
def test_a_bad_environment_variable_is_named_and_its_password_is_not(new_home, name, value, message):
    new_home.env[name] = value
    error = new_home.attempt("inbox").stderr
    assert message in error and "hunter2" not in error


def test_the_gift_shop_goes_through_black_friday(terminal, shared):
    folder = shared / "data" / "gift-shop"
    terminal.run("init", "Gift shop", *INIT, "2011-10-15")
    terminal.run(
        "import",
        *(folder / f"{name}.csv" for name in ("products", "suppliers", "customers")),
        folder / "order_lines.csv.gz",
    )
    terminal.run("event", "add", "Black Friday", "--start", "2011-11-25", "--end", "2011-11-28", "--discount", "20")

    def prices():
        return {row["sku"]: Decimal(row["price"]) for row in terminal.export("products")}

    regular = prices()
    seen = approve_until(terminal, "2011-11-24T23:59")
    assert prices() == regular
    orders = [each for _, each in seen if each["kind"] == "purchase_order" and each["event"]]
    assert "Supplier L" in orders[0]["title"] and len(orders) == 12
    assert max(row["expected_on"] for row in terminal.export("purchase-orders") if row["event"]) < "2011-11-25"

    (approved,) = (terminal.json("show", each["id"]) for _, each in seen if each["kind"] == "price_change")
    assert len(approved["lines"]) > 2000
    approve_until(terminal, "2011-11-25T00:00")
    assert prices() == regular | {line["sku"]: Decimal(line["after"]) for line in approved["lines"]}
    approve_until(terminal, "2011-11-29T00:00")
    assert prices() == regular

    approve_until(terminal, "2011-12-02")
    mails = Counter((row["to"], row["status"]) for row in terminal.export("mail") if row["kind"] == "campaign")
    assert len(mails) == mails.total() == 50_000 and {status for _, status in mails} == {"sent"}


def test_forecasts_orders_counts_and_rehearsals_work_by_command(terminal, tmp_path):
    terminal.run("init", "Shop", *INIT, "2027-11-05")
    terminal.run("import", *write_files(tmp_path, "2027-06-01", "2027-11-04"))

    def mugs():
        return next(row["on_hand"] for row in terminal.export("products") if row["sku"] == "MUG")

    forecast = terminal.json("forecast", "--start", "2027-11-06", "--end", "2027-11-15")
    assert {each["sku"]: each["expected"] / 10 for each in forecast} == pytest.approx(DAILY, rel=0.1)
    assert terminal.json("backtest")["overall"]["forecast"]["wape"] < 0.1
    assert "Moving average" in terminal.run("backtest")

    counted = terminal.json("count", "MUG=40")["id"]
    assert mugs() == "40"
    terminal.run("approve", terminal.json("undo", counted)["id"])
    assert mugs() == "230"

    terminal.run("approve", terminal.json("order", "new", "MUG=120")["id"])
    terminal.run("order", "receive", "PO-0001", "MUG=60")
    assert mugs() == "290"
    terminal.run("order", "expect", "PO-0001", "--on", "2027-11-20")
    assert "due 2027-11-20" in terminal.run("order", "show", "PO-0001")
    terminal.run("order", "close", "PO-0001")
    assert [each["status"] for each in terminal.json("order", "list")] == ["closed"]

    terminal.run("suppress", "bob@example.com")
    assert "bob@example.com" in terminal.run("suppress")
    terminal.run("event", "add", "Sale", "--start", "2027-11-26", "--end", "2027-11-29", "--discount", "20")
    assert "The sale ended" in terminal.run("rehearse", "Sale")
    assert len(terminal.json("order", "list")) == 1
