"""Platforms' exports in, and files for their importers out."""

import csv
import io
from decimal import Decimal

import pytest

from tminus.connectors.files.platform_files import group_of, price_file, stock_file
from tminus.domain.catalogue import PlatformRow
from tminus.domain.refusal import Refusal

SHOPIFY = """Handle,Title,Vendor,Tags,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Qty,Variant Price,Cost per item,Status
tee,Tee,Acme,Summer,Size,S,'00123,shopify,5,20.00,,active
tee,,,,,+L,,shopify,7,22.00,,
tee,,,,,,,,,,,
old,Old tee,Acme,,Title,Default Title,00123,,9,10.00,,draft
"""
INVENTORY = """Handle,Title,Option1 Name,Option1 Value,SKU,Location,Committed,Available,On hand
tee,Tee,Size,S,00123,Shop,1,3,4
tee,Tee,Size,S,00123,Barn,0,10,10
tee,Tee,Size,+L,,Shop,not stocked,not stocked,not stocked
tee,Tee,Size,+L,,Barn,0,2,2
"""
WIDE_INVENTORY = """Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Shop,Barn
tee,Tee,Size,S,00123,,,3,10
tee,,,+L,,,,not stocked,2
"""
ORDERS = """Name,Financial Status,Cancelled at,Subtotal,Discount Amount,Created at,Lineitem quantity,Lineitem name,\
Lineitem price,Lineitem sku,Lineitem requires shipping,Lineitem discount
#1,{status},{cancelled},54.00,13.00,2027-01-02 10:00:00 -0500,2,Tee - S,20.00,00123,true,0
#1,,,,,,1,Tee - +L,22.00,,true,2.00
"""
PAID = ORDERS.format(status="paid", cancelled="")
WOOCOMMERCE = """ID,Type,SKU,Name,Published,Stock,Sale price,Regular price,Date sale price starts,Categories,Parent
1,variable,,Hat,'-1,8,,,,Wear > Hats,
2,variation,,Hat - Red,1,parent,,9,,,id:1
3.0,simple,MUG,Mug,1.00,'-2,8,10,,,
4,simple,JUG,Jug,1,,15,20,2028-01-01,,
"""
SQUARE = """Token,Item Name,Variation Name,SKU,Description,Price,Enabled Main,Current Quantity Main,New Quantity Main
T1,Tea,Regular,,Hot,3.00,Y,4,
T2,Cake,Slice,,,variable,N,,
"""


def products(shop, *names):
    return [tuple(row[name] for name in names) for row in shop.export("products")]


def sales(shop):
    return {row["sku"]: (int(row["quantity"]), row["unit_price"]) for row in shop.export("sales")}


def consent(shop):
    with shop.read() as tx:
        return dict(tx.rows("SELECT split_part(email, '@', 1), consent FROM customers"))


def for_platform(shop, write, **changes):
    with shop.read() as tx:
        platform = tx.value("SELECT file_platform FROM stores")
        found = tx.rows(
            "SELECT sku, title, price, compare_at_price, on_hand, platform_keys FROM products ORDER BY id DESC"
        )
    rows = [PlatformRow(**vars(PlatformRow(*row)) | changes) for row in found]
    return list(csv.reader(io.StringIO(write(platform, rows))))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("shopify_products/shop_c.csv", {"variants": 2790, "active": 1649, "gift_cards": 4, "tracked": 0}),
        ("shopify_products/devstore_a.csv", {"variants": 95, "tracked": 67, "stock": 21}),
        ("shopify_inventory/devstore_a_states.csv shopify_products/devstore_a.csv", {"variants": 95, "stock": 7021}),
        ("shopify_products/partners_snowdevil.csv", {"variants": 622, "active": 618, "stock": 2483, "no_sku": 619}),
        ("shopify_products/partners_apparel.csv", {"variants": 22, "tracked": 0}),
        ("shopify_products/partners_jewelery.csv", {"variants": 23, "tracked": 0}),
        ("shopify_products/new_headers_template.csv", {"variants": 4, "tracked": 3, "stock": 140}),
        ("shopify_inventory/jewellery_bins.csv", {"stock": 26}),
        ("shopify_orders/shop_c.csv shopify_orders/shop_c.csv", {"sold": 6513}),
        ("shopify_orders/devstore_b.csv", {"sold": 258}),
        ("shopify_customers/*", {"given": 3011, "refused": 591}),
        ("mailchimp/*", {"given": 5, "refused": 10}),
        ("woocommerce/garden_shop.csv", {"active": 206, "stock": 30}),
        ("woocommerce/sample_products.csv", {"variants": 20, "tracked": 0}),
        ("square/restaurant_2025.csv", {"variants": 60, "tracked": 0}),
        ("supplier/pos_items_with_order_costs.csv", {"variants": 600, "stock": 10744}),
        ("supplier/furniture_price_book.xlsx", {"variants": 473}),
    ],
)
def test_real_exports_import_with_the_figures_counted_apart(empty_shop, shared, files, expected):
    paths = [path for name in files.split() for path in (shared / "data" / "exports").glob(name)]
    empty_shop.load(*(path.read_bytes() for path in paths), suffix=paths[0].suffix)
    with empty_shop.read() as tx:
        found = tx.value(
            """SELECT to_json(t) FROM (
                   SELECT count(*) AS variants, count(*) FILTER (WHERE status = 'active') AS active,
                          count(on_hand) AS tracked, sum(on_hand) AS stock, count(*) FILTER (WHERE sku = '') AS no_sku,
                          count(type) AS gift_cards, (SELECT sum(quantity) FROM order_lines) AS sold,
                          (SELECT count(*) FROM customers WHERE consent = 'given') AS given,
                          (SELECT count(*) FROM customers WHERE consent = 'refused') AS refused FROM products) t"""
        )
    assert {name: found[name] for name in expected} == expected


def test_every_variant_is_kept_and_inherits_from_its_product(empty_shop):
    empty_shop.load(SHOPIFY, SHOPIFY)
    assert products(empty_shop, "sku", "title", "on_hand", "tags", "status") == [
        ("00123", "Tee - S", "5", "summer", "active"),
        ("", "Tee - +L", "7", "summer", "active"),
        ("00123", "Old tee", "", "", "draft"),
    ]
    assert empty_shop.load(empty_shop.export_text("products")).files[0].added == 0


def test_a_variant_that_left_its_product_is_archived_and_kept_out_of_price_files(empty_shop):
    empty_shop.load(SHOPIFY)
    empty_shop.load(SHOPIFY.replace("+L", "XL"))
    with empty_shop.read() as tx:
        assert tx.rows("SELECT title, status FROM products WHERE platform_keys IS NULL") == [("Tee - +L", "archived")]


def test_an_export_leaves_the_supplier_cost_and_status_that_the_merchant_set(empty_shop):
    assert "may be a brand" in " ".join(empty_shop.load(SHOPIFY).files[0].notes)
    empty_shop.load("id,sku,supplier,cost,status\ntee/S,00123,Mill,6,discontinued\n")
    empty_shop.load(SHOPIFY)
    assert products(empty_shop, "supplier", "cost", "status")[:2] == [
        ("Mill", "6.00", "discontinued"),
        ("Acme", "", "active"),
    ]


@pytest.mark.parametrize("inventory", [INVENTORY, WIDE_INVENTORY])
def test_free_stock_is_summed_until_the_merchant_says_which_location_sells(empty_shop, inventory):
    assert "sum of Shop, Barn" in " ".join(empty_shop.load(inventory, SHOPIFY).files[1].notes)
    assert products(empty_shop, "on_hand") == [("13",), ("2",), ("",)]
    with pytest.raises(Refusal, match="which location"):
        for_platform(empty_shop, stock_file)
    empty_shop.set(main_location="shop")
    empty_shop.load(inventory)
    with empty_shop.read() as tx:
        assert tx.rows("SELECT location, on_hand FROM other_stock ORDER BY 2") == [("Barn", 2), ("Barn", 10)]
    assert [(row[0], row[3], row[-1]) for row in for_platform(empty_shop, stock_file)] == [
        ("Handle", "Option1 Value", "Shop"),
        ("tee", "S", "3"),
        ("tee", "+L", "0"),
    ]


@pytest.mark.parametrize("files", [(PAID, SHOPIFY, PAID), (SHOPIFY, PAID)])
def test_sales_are_at_the_price_paid_and_find_a_variant_without_a_sku_in_any_order(empty_shop, files):
    for each in files:
        empty_shop.load(each)
    assert sales(empty_shop) == {"00123": (2, "18.00"), "#TEE/+L": (1, "18.00")}
    empty_shop.load(SHOPIFY.replace("+L,,", "+L,TEE-L,"))
    assert sales(empty_shop)["TEE-L"][0] == 1


@pytest.mark.parametrize(
    ("status", "cancelled", "lines"), [("refunded", "", 0), ("paid", "2027-01-03", 0), ("partially_refunded", "", 2)]
)
def test_an_order_cancelled_or_fully_refunded_since_is_no_longer_demand(empty_shop, status, cancelled, lines):
    empty_shop.load(PAID)
    empty_shop.load(ORDERS.format(status=status, cancelled=cancelled))
    assert len(sales(empty_shop)) == lines


@pytest.mark.parametrize(
    "content",
    [
        "Order Number,Order Status,Order Date,SKU,Item Name,Quantity (- Refund),Item Cost\n"
        "1,Completed,2027-01-02 10:00,MUG,Mug,2,4.5\n2,Pending payment,2027-01-02 11:00,MUG,Mug,5,5\n",
        "order_id,order_date,status,Product Item 1 SKU,Product Item 1 Quantity,Product Item 1 Total,"
        "Product Item 2 SKU,Product Item 2 Quantity,Product Item 2 Total\n"
        "1,2027-01-02,completed,MUG,1,5,MUG,1,4\n2,2027-01-02,wc-failed,MUG,5,25,,,\n",
        "Date,Item,Qty,Price Point Name,SKU,Net Sales,Transaction ID\n2027-01-02,Mug,3.0,Regular,,$13.50,A\n"
        "2027-01-02,Mug,-1.0,Regular,,-$4.50,B\n2027-01-02,Custom Amount,1.0,,,$9.00,C\n",
        "date,sku,quantity,price,order,status\n2027-01-02,MUG,2,4.5,1,paid\n2027-01-02,MUG,5,5,2,Cancelled\n",
    ],
)
def test_other_order_exports_count_only_what_was_sold_and_kept(empty_shop, content):
    empty_shop.load("sku,title\nMUG,Mug\n", content, content)
    assert sales(empty_shop) == {"MUG": (2, "4.50")}


def test_woocommerce_variations_follow_their_parent_and_only_a_running_sale_sets_the_price(empty_shop):
    empty_shop.load(WOOCOMMERCE)
    assert products(empty_shop, "id", "status", "price", "compare_at_price", "on_hand", "tags") == [
        ("2", "draft", "9.00", "", "", "wear,hats"),
        ("3", "active", "8.00", "10.00", "-2", ""),
        ("4", "active", "20.00", "", "", ""),
    ]


def test_only_a_recorded_yes_is_consent_and_no_list_subscribes_anyone_again(empty_shop):
    empty_shop.load(
        "Email,Email Marketing Consent,Email Suppressions\nann@example.com,SUBSCRIBED,[]\n"
        "bob@example.com,NEVER_SUBSCRIBED,\ncat@example.com,SUBSCRIBED,HARD_BOUNCE\ndan@example.com,UNSUBSCRIBED,\n"
    )
    mailchimp = "Email Address,CONFIRM_TIME\n{}@example.com,2027-01-01\n"
    empty_shop.load(mailchimp.format("dan"))
    empty_shop.load(mailchimp.format("eve"), suffix="_nonsubscribed_members.csv")
    refused, unknown = "refused", "unknown"
    assert consent(empty_shop) == {"ann": "given", "bob": unknown, "cat": refused, "dan": refused, "eve": unknown}


def test_a_shopify_price_file_names_each_variant_exactly_as_shopify_did(empty_shop):
    empty_shop.load(SHOPIFY)
    rows = for_platform(empty_shop, price_file, price=Decimal("8.00"), compare_at=Decimal("9.00"))
    assert [(*row[:4], *row[-2:]) for row in rows] == [
        ("Handle", "Title", "Option1 Name", "Option1 Value", "Variant Price", "Variant Compare At Price"),
        ("old", "Old tee", "Title", "Default Title", "8.00", "9.00"),
        ("tee", "Tee", "Size", "S", "8.00", "9.00"),
        ("tee", "", "", "+L", "8.00", "9.00"),
    ]


def test_a_woocommerce_price_file_uses_the_sale_price_and_brings_a_scheduled_sale_back(empty_shop):
    empty_shop.load(WOOCOMMERCE)
    on_sale = for_platform(empty_shop, price_file, price=Decimal("16.00"), compare_at=Decimal("20.00"))
    assert on_sale[1] == ["4", "JUG", "20.00", "16.00", "", ""]
    assert for_platform(empty_shop, price_file)[1] == ["4", "JUG", "20.00", "15.00", "2028-01-01", ""]
    assert for_platform(empty_shop, stock_file) == [["ID", "SKU", "Stock"], ["3", "MUG", "-2"]]


def test_square_files_carry_the_token_and_what_an_empty_cell_would_erase(empty_shop):
    empty_shop.load(SQUARE)
    assert for_platform(empty_shop, price_file)[1:] == [
        ["T2", "Cake", "Slice", "", "", "N", "variable"],
        ["T1", "Tea", "Regular", "", "Hot", "Y", "3.00"],
    ]
    assert [row[-1] for row in for_platform(empty_shop, stock_file)] == ["New Quantity Main", "", "4"]


def test_a_product_that_the_platform_never_exported_is_not_written_for_it():
    row = PlatformRow("MUG", "Mug", Decimal(5), None, 1)
    assert group_of("shopify", row) is None
    with pytest.raises(Refusal, match="did not have MUG"):
        price_file("shopify", [row])
