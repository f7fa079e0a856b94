"""A store that works from its platform's files."""

import csv
import io

import pytest
from shop import CUSTOMERS, Shop

from tminus.actions import documents, orders
from tminus.actions.uploads import confirm_upload
from tminus.domain.refusal import Conflict
from tminus.tools.uploads import get_price_file, get_stock_file

HEADER = (
    "Handle,Title,Tags,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,"
    "Variant Price,Variant Compare At Price,Status\n"
)


def export(small="20.00", compare_at=""):
    first = f"mug,Mug,,Size,Small,MUG-S,shopify,90,{small},{compare_at},active"
    return f"{HEADER}{first}\nmug,,,,Large,MUG-L,shopify,0,30.00,,\n"


def prices(text):
    return {row["Variant SKU"]: row["Variant Price"] for row in csv.DictReader(io.StringIO(text))}


def due(shop):
    with shop.read() as tx:
        return prices(get_price_file(tx))


def confirm(shop):
    confirm_upload(shop.app, shop.who, shop.status().upload.version)


@pytest.fixture
def by_file(live, tmp_path):
    shop = Shop(live.app, tmp_path, clock=live.clock)
    shop.load(export(), CUSTOMERS)
    shop.add_event()
    shop.approve_until("2027-11-25")
    return shop


def test_the_files_for_the_start_and_the_end_are_ready_at_approval_with_every_variant(by_file):
    files = {
        each.name: documents.read_artifact(by_file.app, by_file.id, each.id)[1].decode()
        for each in by_file.chain().steps[1].artifacts
    }
    assert prices(files["prices-for-the-start.csv"]) == {"MUG-S": "16.00", "MUG-L": "30.00"}
    assert prices(files["prices-for-the-end.csv"]) == {"MUG-S": "20.00", "MUG-L": "30.00"}


def test_the_mail_waits_for_the_upload_and_the_end_is_asked_for_daily_until_it_is_confirmed(by_file, mailbox):
    def reminders(what):
        return [each for each in mailbox.to("me@shop.example") if f"to {what} the sale" in each["Subject"]]

    by_file.advance_to("2027-11-26T11:00")
    (start,) = reminders("start")
    assert prices(next(start.iter_attachments()).get_content())["MUG-S"] == "16.00" and mailbox.subscribers() == []
    confirm(by_file)
    assert len(mailbox.subscribers()) == 3 and by_file.status().upload is None

    by_file.advance_to("2027-12-02T01:00")
    assert len(reminders("end")) == 3 and due(by_file)["MUG-S"] == "20.00"
    confirm(by_file)
    by_file.advance_to("2027-12-09")
    assert len(reminders("end")) == 3


@pytest.mark.parametrize("confirmed", [True, False])
@pytest.mark.parametrize("imported_on", ["2027-11-27", "2027-12-01"])
def test_our_sale_price_in_an_export_never_becomes_the_regular_price(by_file, confirmed, imported_on):
    by_file.advance_to("2027-11-26T01:00")
    if confirmed:
        confirm(by_file)
    by_file.advance_to(imported_on)
    by_file.load(export("16.00", "20.00"))
    by_file.advance_to("2027-12-02")
    assert (by_file.price("MUG-S"), by_file.product("MUG-S")["compare_at_price"], due(by_file)["MUG-S"]) == (
        "20.00",
        "",
        "20.00",
    )


def test_an_export_from_before_the_upload_leaves_the_sale_on_and_a_price_of_their_own_ends_it(by_file, mailbox):
    by_file.advance_to("2027-11-26T01:00")
    by_file.load(export())
    assert due(by_file)["MUG-S"] == "16.00"
    by_file.load(export("17.50"))
    by_file.advance_to("2027-12-02")
    assert by_file.price("MUG-S") == "17.50" and mailbox.subscribers() == []


def test_a_confirmation_covers_only_the_file_that_was_due_when_it_was_offered(by_file):
    by_file.advance_to("2027-11-29T23:00")
    start = by_file.status().upload.version
    by_file.advance_to("2027-11-30")
    with pytest.raises(Conflict, match="has changed since"):
        confirm_upload(by_file.app, by_file.who, start)


def test_stock_counted_here_comes_as_a_file_too(by_file):
    orders.count_stock(by_file.app, by_file.who, {"MUG-L": "12"})
    with by_file.read() as tx:
        assert "MUG-L,12" in get_stock_file(tx)


def test_a_rehearsal_confirms_by_itself(empty_shop):
    empty_shop.load(export(), CUSTOMERS)
    empty_shop.add_event()
    empty_shop.approve_until("2027-11-27")
    assert empty_shop.status().upload is None and len(empty_shop.export("mail", kind="campaign")) == 3


def test_a_start_file_that_was_uploaded_early_never_becomes_the_regular_price(by_file):
    by_file.advance_to("2027-11-25T22:00")
    by_file.load(export("16.00", "20.00"))
    by_file.advance_to("2027-12-05")
    assert by_file.price("MUG-S") == due(by_file)["MUG-S"] == "20.00"


def test_the_end_is_owed_for_a_sale_that_passed_while_nothing_ran(by_file):
    by_file.jump_to("2027-12-01")
    by_file.load(export("16.00", "20.00"))
    assert by_file.price("MUG-S") == due(by_file)["MUG-S"] == "20.00"
