"""From platforms' product and inventory exports to one row for each variant."""

import polars as pl

from tminus.connectors.files.locations import Counted, count_stock
from tminus.connectors.files.shaping import NOTHING, Reading, as_json, folded, inherited, joined, number
from tminus.domain.refusal import Refusal

_OPTIONS = ("option1", "option2", "option3")
_OPTION_NAMES = tuple(f"{name}_name" for name in _OPTIONS)
_NAMED_OPTIONS = [pl.col(name).replace("Default Title", None) for name in _OPTIONS]
# The title is also what Shopify's order export calls a line.
_SHOPIFY_VARIANT = {
    "id": joined("handle", *_NAMED_OPTIONS, by="/").str.replace_all(r"\s+", " "),
    "title": joined(pl.coalesce("product", "handle"), joined(*_NAMED_OPTIONS, by=" / "), by=" - "),
}
_SHOPIFY_KEYS = ("handle", "product", *_OPTIONS, *_OPTION_NAMES)
# Shopify writes a price with its decimals and a count without. A spreadsheet that saves the file does not keep to that.
_RESAVED = ~pl.col("price_as_written").str.contains(r"\.\d\d+$") | pl.col("count_as_written").str.contains("[.,]")
_FIRST_CATEGORY = pl.col("categories").str.extract(r"^([^,>(]*)")
_HIDDEN = folded("visibility") == "hidden"
SQUARE_TITLE = joined("item", pl.col("variation").replace("Regular", None), by=" - ")


def _variants(frame: pl.DataFrame, reading: Reading, *names: str, **derived: pl.Expr) -> pl.DataFrame:
    """Of `names`, only those that the file has: a column that is not there changes nothing."""
    given = [name for name in names if name in reading.given]
    keys = ("vendor_key",) if "vendor" in given else ()
    frame = frame.select("row", "sku", "sku_key", *given, *keys, **derived)
    # A shop that tracks no stock on its platform may count it by hand.
    return frame.drop("on_hand") if "on_hand" in frame and frame["on_hand"].is_null().all() else frame


def _only(reading: Reading, *sources: str, **derived: pl.Expr) -> dict[str, pl.Expr]:
    return derived if any(name in reading.given for name in sources) else {}


def _tags(*lists: pl.Expr | str) -> pl.Expr:
    parts = joined(*lists, by=",").str.to_lowercase().str.replace_all(r"\\|\([a-z0-9]{24}\)", "")
    names = parts.str.replace_all("[>;|]", ",").str.split(",").list.eval(pl.element().str.strip_chars())
    return names.list.eval(pl.element().filter(pl.element() != "")).list.unique(maintain_order=True).list.join(",")


def _stock(counted: Counted) -> dict[str, pl.Expr]:
    return {"on_hand": counted.on_hand, "elsewhere": counted.elsewhere} if counted.locations else {}


def shopify(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    shared = ("product", "vendor", "vendor_key", "tags", "status", "published", "gift_card", *_OPTION_NAMES)
    frame = frame.with_columns(inherited(name, "handle") for name in (*shared, "body", "aisle", "picture"))
    pictures = pl.all_horizontal(pl.col("price", "sku", "option1", "on_hand").is_null())
    frame = reading.leave_out(frame, pictures, "as further pictures of a product")
    status = (
        pl.when(folded("status").is_in(["draft", "archived"]))
        .then(folded("status"))
        .when(pl.col("status").is_null() & (pl.col("published") == "false"))
        .then(pl.lit("draft"))
        .otherwise(pl.lit("active"))
    )
    hidden = (pl.col("published") == "false") | (folded("status") == "unlisted")
    shown = as_json(description=pl.col("body"), category=pl.col("aisle"), picture_url=pl.col("picture"), hidden=hidden)
    tracked = pl.col("tracker").is_not_null() | ("tracker" not in reading.given)
    return _variants(
        frame,
        reading,
        *("price", "compare_at_price", "cost", "vendor", "tags"),
        **_SHOPIFY_VARIANT,
        **_only(reading, "status", "published", status=status),
        **_only(reading, "published", shown=shown),
        on_hand=pl.when(tracked).then("on_hand"),
        resaved=_RESAVED.any().cast(pl.String),
        type=pl.when(pl.col("gift_card") == "true").then(pl.lit("gift card")),
        platform_keys=as_json(*_SHOPIFY_KEYS, position=pl.col("row").cast(pl.String)),
    )


def shopify_inventory(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    frame = frame.with_columns(inherited(name, "handle") for name in ("product", *_OPTION_NAMES))
    frame = frame.with_columns(**_SHOPIFY_VARIANT)
    if "location" in reading.given:
        if not {"on_hand", "recounted", "available"} & set(reading.given):
            raise Refusal("it has no column On hand or Available.")
        for row in frame.filter(~pl.struct("id", "location").is_first_distinct()).head(1).iter_rows(named=True):
            raise Refusal(f"row {row['row']} counts {row['title']} at {row['location']} a second time. Keep one.")
        held = number("committed").fill_null(0) + number("unavailable").fill_null(0)
        if units := int(frame.select(held.sum()).item()):
            reading.note("Not counted, being committed to orders or unavailable", units, "unit")
        free = pl.coalesce(number("recounted") - held, number("on_hand") - held, number("available"))
        counts = frame.select("id", at="at:" + pl.col("location"), free=free.cast(pl.String))
        wide = counts.pivot("at", index="id", values="free")
        frame = frame.unique("id", keep="first", maintain_order=True).join(wide, on="id", maintain_order="left")
    counted = count_stock(frame, reading)
    return _variants(
        frame,
        reading,
        id=pl.col("id"),
        title=pl.col("title"),
        resaved=pl.lit("true"),
        **_stock(counted),
        platform_keys=as_json(*_SHOPIFY_KEYS, location=counted.location),
    )


def woocommerce(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    is_parent = folded("type").str.contains("variable")
    for name in ("published", "categories", "tags", "vendor", "vendor_key", "body", "picture", "visibility"):
        theirs = _of_parent(frame.filter(is_parent), name)
        # A variation is on sale only while its parent is too.
        own_first = pl.when(pl.col(name) == "false").then(name) if name == "published" else pl.col(name)
        frame = frame.with_columns(pl.coalesce(own_first, theirs, name).alias(name))
    pooled = int(frame.select(number("stock").filter(is_parent).sum()).item())
    reading.note("Not counted, being held by variable products and not by their variations", pooled, "unit")
    frame = reading.leave_out(
        frame, folded("type").str.contains("variable|grouped|external"), "as variable, grouped or external products"
    )
    today = pl.lit(reading.today.isoformat())
    on_sale = (
        (number("sale_price") < number("regular_price"))
        & (pl.col("sale_starts").fill_null(today) <= today)
        & (pl.col("sale_ends").fill_null(today) >= today)
    )
    frame = frame.with_columns(price=pl.when(on_sale).then("sale_price").otherwise("regular_price"))
    status = pl.when(pl.col("published") != "false").then(pl.lit("active"))
    first = {"category": _FIRST_CATEGORY, "picture_url": pl.col("picture").str.extract("^([^,]*)")}
    shown = as_json(description=pl.col("body"), hidden=_HIDDEN, **first)
    return _variants(
        frame,
        reading,
        *("id", "title", "cost", "vendor"),
        price=pl.col("price"),
        compare_at_price=pl.when(on_sale).then("regular_price"),
        on_hand=number("stock").floor().cast(pl.Int64).cast(pl.String),
        **_only(reading, "published", status=status.otherwise(pl.lit("draft"))),
        **_only(reading, "visibility", shown=shown),
        **_only(reading, "categories", "tags", tags=_tags("categories", "tags")),
        platform_keys=as_json(
            "id", "price", "regular_price", "sale_price", "sale_starts", sale_ends=pl.col("sale_ends") + " 23:59:59"
        ),
    )


def _of_parent(parents: pl.DataFrame, name: str) -> pl.Expr:
    """A variation names its parent by SKU, or as `id:123`."""
    rows = parents.select("sku", "id", value=name).rows()
    values = {key: value for sku, id_, value in rows for key in (sku, f"id:{id_}") if key}
    return pl.col("parent").replace_strict(values, default=None, return_dtype=pl.String) if values else NOTHING


def square(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    counted = count_stock(frame, reading)
    status = pl.when(pl.col("archived") == "true").then(pl.lit("archived")).otherwise(pl.lit("active"))
    kept = [name for name in frame.columns if name.startswith("kept:")]
    return _variants(
        frame,
        reading,
        *("price", "cost", "vendor", "supplier_sku"),
        id=pl.coalesce("token", SQUARE_TITLE),
        title=SQUARE_TITLE,
        **_stock(counted),
        **_only(reading, "archived", status=status),
        **_only(reading, "visibility", shown=as_json("description", category=_FIRST_CATEGORY, hidden=_HIDDEN)),
        **_only(reading, "categories", tags=_tags("categories")),
        platform_keys=as_json("token", "item", "variation", "description", *kept, location=counted.location),
    )


def till(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    status = pl.when(pl.col("unorderable") == "true").then(pl.lit("discontinued")).otherwise(pl.lit("active"))
    return _variants(
        frame,
        reading,
        *("title", "price", "vendor", "tags"),
        cost=pl.when(number("order_cost") > 0).then("order_cost").otherwise("average_cost"),
        **_stock(count_stock(frame, reading)),
        **_only(reading, "unorderable", status=status),
    )
