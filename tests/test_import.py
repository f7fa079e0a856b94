import gzip
import io
import zipfile
from datetime import date

import openpyxl
import polars
import pytest

from tminus.connectors.files import sources, table
from tminus.connectors.files.headers import Choice
from tminus.db import imports
from tminus.domain.refusal import Refusal

CLEAN = "sku,title,price,cost,on_hand\n00123,Café mug,1234.50,0.625,1200\n1E5,Jug,9.00,,-3\n"
SALES = "date,sku,quantity,unit_price,order_id\n2027-01-02,MUG,2,5,A\n2027-01-02,mug,2,5,A\n2027-01-13,MUG,1,5,B\n"


def facts(shop):
    return [
        tuple(row[name] for name in ("sku", "title", "price", "cost", "on_hand")) for row in shop.export("products")
    ]


def sold(shop):
    return {row["date"]: int(row["quantity"]) for row in shop.export("sales")}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n\n"),
        CLEAN + "Total,,1243.50,,1197\n",
        "Stock list\nAutumn\n\n" + CLEAN,
        "SKU;Title;Price (USD);Cost;On Hand\n'00123;Café mug;1.234,50;0,625;1.200\n1E5;Jug;9;n/a;−3\n",
        'sku,title,price,cost,on_hand\n00123,Café mug,"$1,234.50",0.6250000000000001,"1,200"\n1E5,Jug,9 USD,0,(3)\n',
    ],
)
def test_a_file_gives_the_same_result_however_it_was_saved(empty_shop, saved):
    empty_shop.load(saved)
    assert facts(empty_shop) == [("00123", "Café mug", "1234.50", "0.625", "1200"), ("1E5", "Jug", "9.00", "", "-3")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("sku,price\n", "no rows"),
        ("colour,size\nred,9\n", "no header was found"),
        (b"\x89PNG\r\n\x1a\n\x00\x81\x8d\x8f\x90", "not text"),
        ("sku,quantity,unit_price\nA,1,2\n", "looks like sales, but has no column date"),
        ("sku,price,Price\nA,1,2\n", "2 columns called"),
        ("sku,price\nA,1\n\nB,abc\n", 'row 4, column "price": "abc" is not a number'),
        ("sku,price\nA,-1\n", "is negative"),
        ("sku,price\n5.01235E+12,1\n", "a spreadsheet has rounded"),
        ("sold on,sku,name,quantity\n2027-01-02,A,Mug,1\n", "looks like sales"),
        ("sku,price\nA,1.999\n", "more decimals"),
        ("sku,price\nA,€5\n", "not in the store's currency"),
        ("sku;cost\nA;1.234\n", "decimals or thousands"),
        ("sku,on_hand\nA,1.5\n", "not a whole number"),
        ("sku,on_hand\nA,99999999999\n", "past the limit"),
        ("sku,price\n,1\n", 'row 2, column "sku": the cell is empty'),
        ("sku,price\nA,1\na,2\n", 'rows 2 and 3 have the same sku, "A"'),
        ("sku,title,price\nA,Mug, large,5\n", "row 2 has 4 cells"),
        ("sku,title,price\nA,Mug,5\nB,Ju", "row 3 has only 2 cells"),
        ('sku,title\nA,"Mug\nB,Jug\n', "row 2: a quotation mark"),
        ("email\nnot an address\n", "not an email address"),
        ("email,accepts_marketing\na@example.com,maybe\n", "not yes or no"),
        ("date,sku,quantity\n01/02/2027,A,1\n", 'column "date".*--dates day-first'),
        ("date,sku,quantity\n13/02/2027,A,1\n02/13/2027,A,1\n", "row 3.*day-first date"),
        ("date,sku,quantity\n2027-02-30,A,1\n", "not a real date"),
        ("date,sku,quantity\nMarch 2027,A,1\n", "not a whole"),
        ("date,sku,quantity\n46000,A,1\n", "a number, not a date"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_nothing_at_all_is_imported(empty_shop, content, message):
    before = empty_shop.audit()
    with pytest.raises(Refusal, match=rf"(?s)\.csv: .*{message}.*Nothing was imported"):
        empty_shop.load(CLEAN, content)
    assert facts(empty_shop) == [] and empty_shop.audit() == before


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Mug − ½", "utf-8"),
        ("Tom’s £5 crème mug", "cp1252"),
        ("£5", "cp1252"),
        ("Синяя кружка", "cp1251"),
        ("青いマグカップ", "cp932"),
    ],
)
def test_a_title_is_read_in_the_encoding_it_was_saved_in(empty_shop, title, encoding):
    empty_shop.load(f"sku,title\nMUG,{title}\n".encode(encoding))
    assert empty_shop.product("MUG")["title"] == title


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def archive(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return saved.getvalue()


LONG = "sku\n" + "A\n" * 200_000


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (gzip.compress(LONG.encode()), ".csv.gz", "larger than the limit"),
        (archive({"a.csv": LONG[:150_000], "b.csv": LONG[:150_000]}), ".zip", "larger than the limit"),
        (workbook(A=[["sku"]] * 5000), ".xlsx", "larger than the limit"),
        (LONG[:9000], ".csv", "limit of 3,000 rows"),
        (workbook(A=[{"A": "sku", "XFD": "x"}, *[[]] * 4000, ["A"]]), ".xlsx", "reaches to cell XFD4002"),
        (CLEAN, ".xlsx", "cannot be read"),
        (archive({"a.csv": CLEAN})[:-9], ".zip", "cannot be read"),
    ],
    ids=range(7),
)
def test_a_file_that_is_broken_or_unpacks_past_a_limit_is_refused(empty_shop, monkeypatch, content, suffix, message):
    monkeypatch.setattr(sources, "LARGEST_FILE", 200_000)
    monkeypatch.setattr(sources, "LARGEST_WORKBOOK", 200_000)
    monkeypatch.setattr(table, "MOST_ROWS", 3000)
    with pytest.raises(Refusal, match=message):
        empty_shop.load(content, suffix=suffix)


def test_every_table_in_an_archive_or_a_workbook_is_read(empty_shop):
    book = workbook(
        Notes=[["Ask Ann about the rest"]],
        Stock=[[], ["Autumn"], ["SKU", "Name", "Price\n(USD)", "Cost", "Qty"], [1950, "Mug", 0.1 + 0.2, 1.234, 7]],
        Sold=[["date", "sku", "quantity"], [date(2027, 3, 2), 1950, 1]],
    )
    members = {"a/shop.xlsx": book, "b.csv": SALES, "empty.csv": "email\n", "logo.png": "", "__MACOSX/._b.csv": "\0"}
    report = empty_shop.load(archive(members), suffix=".zip")
    assert facts(empty_shop) == [("1950", "Mug", "0.30", "1.234", "7")] and len(report.skipped) == 3
    assert sold(empty_shop) == {"2027-01-02": 4, "2027-01-13": 1, "2027-03-02": 1}


def test_a_bad_cell_in_a_workbook_is_named_by_the_row_that_the_sheet_shows(empty_shop):
    with pytest.raises(Refusal, match='row 5, column "price": "#REF!"'):
        empty_shop.load(workbook(A=[[], [], ["sku", "price"], [], ["A", "#REF!"]]), suffix=".xlsx")


def test_columns_are_mapped_once_and_remembered_for_that_header_and_store(empty_shop, shop):
    content, choice = "Lager\nArtikel;Menge\nA;{}\n", Choice("products", {"artikel": "sku", "Menge": "on_hand"})
    empty_shop.load(content.format(1), choices=choice)
    empty_shop.load(content.format(2))
    assert empty_shop.product("A")["on_hand"] == "2"
    with pytest.raises(Refusal, match="no header was found"):
        shop.load(content.format(2))


@pytest.mark.parametrize(
    ("columns", "message"), [({"Prize": "cost"}, 'Did you mean "price"'), ({"price": "x"}, "There are: sku")]
)
def test_a_mapping_that_names_no_real_column_is_refused(empty_shop, columns, message):
    with pytest.raises(Refusal, match=message):
        empty_shop.load(CLEAN, choices=Choice(columns=columns))


def test_a_preview_changes_and_remembers_nothing(empty_shop):
    before = empty_shop.audit()
    report = empty_shop.load("Ref\nA\n", choices=Choice("products", {"Ref": "sku"}), preview=True)
    assert (report.files[0].added, report.files[0].first_rows) == (1, [{"sku": "A"}])
    assert facts(empty_shop) == [] and empty_shop.audit() == before
    with pytest.raises(Refusal, match="no header"):
        empty_shop.load("Ref\nA\n")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (("02/01/2027", "13/01/2027"), {}),
        (("1/2/27 3:04 PM", "1/13/27 9:00 AM"), {}),
        (("02.01.2027", "13.01.2027"), {"dates": "day-first"}),
        (("2 Jan 2027", '"January 13, 2027"'), {}),
        (("2027/01/02", "2027/1/13"), {}),
        (("2027-01-03T04:59:00Z", "2027-01-13 23:59:59 -0500"), {}),
    ],
)
def test_dates_are_read_as_written_and_times_fall_on_the_stores_day(empty_shop, cells, options):
    empty_shop.load("date,sku,quantity\n" + "".join(f"{cell},MUG,1\n" for cell in cells), **options)
    assert sold(empty_shop) == {"2027-01-02": 1, "2027-01-13": 1}


def test_overlapping_sales_files_count_once_and_equal_lines_in_one_order_both_count(empty_shop):
    empty_shop.load(SALES)
    empty_shop.load(SALES + "2027-01-13,MUG,7,5,C\n")
    empty_shop.load("date,sku,quantity,order_id\n2027-01-13,MUG,7,C\n")
    assert sold(empty_shop) == {"2027-01-02": 4, "2027-01-13": 8}
    empty_shop.load(empty_shop.export_text("sales"))
    assert sold(empty_shop) == {"2027-01-02": 4, "2027-01-13": 8}


def test_give_aways_and_write_offs_are_not_sales_and_the_report_says_so(empty_shop):
    report = empty_shop.load(SALES + "2027-01-13,MUG,12000,0,D\n2027-01-13,MUG,-50,0,E\n")
    assert sold(empty_shop)["2027-01-13"] == 1 and "write-offs" in " ".join(report.files[0].notes)


def test_importing_again_sets_only_the_columns_that_the_file_has(shop):
    before = shop.product("MUG")
    shop.load("sku,cost,on_hand\nMUG,,7\n")
    assert shop.product("MUG") == before | {"cost": "", "on_hand": "7", "as_exported": "20||7"}


def test_variants_that_share_a_sku_are_kept_apart_by_their_id(empty_shop):
    empty_shop.load("sku,title,id,status\nA,Red,1,draft\nA,Blue,2,active\n")
    empty_shop.load("sku,id\nB,1\n")
    assert [row[:2] for row in facts(empty_shop)] == [("B", "Red"), ("A", "Blue")]
    empty_shop.load("sku,id\nA,1\n")
    with pytest.raises(Refusal, match='row 2: several products have the SKU "A"'):
        empty_shop.load("sku,price\nA,5\n")


def test_an_export_keeps_formulas_as_text_and_imports_back_unchanged(empty_shop):
    empty_shop.load('sku,title,supplier,tags\n-1,=SUM(A1),@home,+new\n2,"Two\nlines, ""quoted""",,\n')
    exported = empty_shop.export_text("products")
    assert "'-1,'=SUM(A1)" in exported and "'@home" in exported
    assert empty_shop.load(exported).files[0].added == 0
    assert empty_shop.export_text("products") == exported


def test_an_opt_out_wins_within_a_file_and_over_later_ones(empty_shop):
    empty_shop.load("email,accepts_marketing\nAnn@example.com,yes\nann@example.com,no\nbob@example.com,\n")
    empty_shop.load("email,accepts_marketing\nann@example.com,yes\nbob@example.com,yes\n")
    with empty_shop.read() as tx:
        assert tx.column("SELECT consent FROM customers ORDER BY email") == ["refused", "given"]


def test_the_report_says_what_good_plans_still_lack(empty_shop):
    missing = " ".join(empty_shop.load("sku,price,supplier\nA,5,Potter\n").missing)
    assert all(text in missing for text in ("cost", "stock count", "lead time: Potter", "sales history", "marketing"))


def test_a_sync_can_write_sales_and_take_an_order_back(empty_shop):
    lines = {"date": ["2027-01-02", "2027-01-13"], "sku_key": "#7", "quantity": "1", "order_id": ["A", "B"]}
    with empty_shop.write() as tx:
        imports.sales(tx, polars.DataFrame(lines))
        assert (imports.void_orders(tx, []), imports.void_orders(tx, {"A", "C"})) == (0, 1)
    assert sold(empty_shop) == {"2027-01-13": 1}
