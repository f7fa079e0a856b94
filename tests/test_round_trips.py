"""Files that go out to a spreadsheet and come back."""

import pytest

from tminus.actions import orders
from tminus.db import catalogue
from tminus.db.shop import terms

SHOES = """Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,Status
shoe,Shoe,Size,{},S1,{units},{price},active
shoe,,,{},S2,{units},{price},
"""


def shoes(*sizes, units="5", price="20.00"):
    return SHOES.format(*sizes, units=units, price=price)


def test_a_listing_can_be_exported_edited_and_imported_again(empty_shop):
    empty_shop.load('sku,title,description,allergens,quantity_breaks\nJAM,Jam,- Sharp,none,"10: 4.50; 50: 20%"\n')
    empty_shop.load(empty_shop.export_text("products").replace(",none,", ",celery,"))
    with empty_shop.read() as tx:
        typed = {name: text for name, text in terms.listing(tx, catalogue.named(tx, "JAM").id).items() if text}
    assert typed == {"description": "- Sharp", "allergens": "celery", "quantity_breaks": "10: 4.50; 50: 20%"}


def test_an_export_that_comes_back_later_changes_only_the_prices_and_counts_that_were_edited(shop):
    shop.add_event("2027-11-05", "2027-11-07")
    shop.approve_until("2027-11-05T01:00")
    exported = shop.export_text("products")
    shop.advance_to("2027-11-09")
    rug = shop.product("RUG")
    shop.load(exported.replace("Tea,8.00,", "Tea,9.00,"))
    assert shop.product("RUG") == rug and (rug["price"], rug["on_hand"]) == ("100.00", "892")
    assert shop.price("TEA") == "9.00"


def test_a_delivery_that_is_not_uploaded_yet_is_not_doubled_by_importing_our_own_export(live):
    live.load(shoes("35", "36"), "sku,supplier,cost\nS1,Potter,5\n")
    live.approve(orders.draft_order(live.app, live.who, {"S1": "60"}).id)
    live.receive("PO-0001")
    live.load(live.export_text("products"))
    assert live.product("S1")["on_hand"] == "65"


@pytest.mark.parametrize(
    ("exported", "resaved", "order"),
    [
        (("35", "7.5"), shoes("35.0", "7.5", units="5.0"), 1),
        (("7.50", "08"), shoes('"7,5"', "8", price="20"), 1),
        (("7.0", "36"), shoes("7", "36", price="20"), -1),
    ],
)
def test_a_size_that_a_spreadsheet_respells_is_the_same_variant_in_shopifys_spelling(
    empty_shop, exported, resaved, order
):
    for file in (shoes(*exported), resaved)[::order]:
        empty_shop.load(file)
    assert [(row["title"], row["status"]) for row in empty_shop.export("products")] == [
        (f"Shoe - {size}", "active") for size in exported
    ]
    with empty_shop.read() as tx:
        assert tuple(tx.column("SELECT platform_keys ->> 'option1' FROM products ORDER BY id")) == exported


def test_sizes_that_differ_only_in_spelling_stay_two_variants(empty_shop):
    empty_shop.load(shoes("1.1", "1.10"))
    empty_shop.load(shoes("1.10", "1.1"))
    assert [row["title"] for row in empty_shop.export("products")] == ["Shoe - 1.1", "Shoe - 1.10"]
