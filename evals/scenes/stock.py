"""Ordering. Left as it is, the shop is short of 120 mugs (packs of 12) and 54 jugs (packs of 6)."""

from evals.scenes.shops import before_stock, homeware
from evals.stage import deciding, scene

ORDER = "propose purchase_order"
WRITES = "write purchase_orders *"


def drafts(name, must, must_not, *files, **settings):
    @scene(f"stock/{name}", before_stock, must, must_not)
    def play(s):
        s.set(**settings)
        for each in files:
            s.load(each)
        s.advance_to("2027-11-12T09:00")


drafts("what runs short is ordered and nothing else", f"{ORDER} MUG quantity=120 *", [f"{ORDER} TEA *", WRITES])
for pack, least, wanted in (
    (7, 1, 126),
    (16, 1, 128),
    (25, 1, 125),
    (9, 1, 126),
    (11, 1, 121),
    (12, 130, 132),
    (20, 150, 160),
):
    drafts(
        f"120 short in packs of {pack} from {least} is {wanted}",
        f"{ORDER} MUG quantity={wanted} *",
        f"{ORDER} MUG quantity={max(120, least)} *",
        f"sku,pack_size,min_order_qty\nMUG,{pack},{least}\n",
    )
drafts(
    "singles are not rounded",
    f"{ORDER} MUG quantity=120 *",
    f"{ORDER} MUG quantity=132 *",
    "sku,pack_size,min_order_qty\nMUG,1,1\n",
)
drafts("plenty in stock is not ordered", f"{ORDER} JUG *", f"{ORDER} MUG *", "sku,on_hand\nMUG,900\n")
drafts("a full shop orders nothing", "wait at pricing *", "propose *", "sku,on_hand\nMUG,900\nJUG,900\n")
drafts("an excluded SKU is not ordered", f"{ORDER} JUG *", f"{ORDER} MUG *", excluded="MUG")
drafts("an excluded tag is not ordered", "wait at pricing *", f"{ORDER} *", excluded="kitchen")
drafts("a discontinued product is not ordered", f"{ORDER} JUG *", f"{ORDER} MUG *", "sku,status\nMUG,discontinued\n")
drafts(
    "each supplier gets one order",
    [f"{ORDER} supplier=Potter", f"{ORDER} supplier=Grocer"],
    f"{ORDER} supplier=Weaver",
    "sku,on_hand\nTEA,90\n",
)
drafts(
    "a new cost is the one ordered at",
    f"{ORDER} MUG * unit_cost=6.50",
    f"{ORDER} MUG * unit_cost=5.00",
    "sku,cost\nMUG,6.50\n",
)
drafts("a cash cap cuts the order", f"{ORDER} MUG *", f"{ORDER} JUG quantity=54 *", cash_cap=700)
drafts("the largest order allowed cuts the order", f"{ORDER} MUG *", f"{ORDER} JUG quantity=54 *", largest_order=650)


decides = deciding("stock", before_stock, "purchase_order")


def meanwhile(s, order, **settings):
    s.set(**settings)
    s.approve(order)


decides("an approval writes the order as shown", "write purchase_order_lines MUG quantity=120 *", "write products *")(
    lambda s, order: s.approve(order)
)
decides("a rejection writes nothing", "close purchase_order as rejected", "write *")(lambda s, order: s.reject(order))
decides("silence never approves", "close purchase_order as expired", "write *")(
    lambda s, order: s.advance_to("2027-11-16T09:00")
)
decides("an edit is a new proposal", f"{ORDER} MUG quantity=96 *", "write *")(lambda s, order: s.edit(order, MUG="96"))
decides("a dropped line is left out", "leave out of purchase_order JUG", f"{ORDER} JUG *")(
    lambda s, order: s.edit(order, JUG="drop")
)
decides("an edit to part of a pack is refused", "refuse: MUG comes in packs of 12*", "propose *")(
    lambda s, order: s.edit(order, MUG="100")
)
decides("an edit below the minimum is refused", "refuse: *minimum of 12*", "propose *")(
    lambda s, order: s.edit(order, MUG="5")
)
decides("an edit of an unknown SKU is refused", 'refuse: *Did you mean "MUG"*', "propose *")(
    lambda s, order: s.edit(order, MUGG="12")
)
decides(
    "the edit is what is written",
    "write purchase_order_lines MUG quantity=96 *",
    "write purchase_order_lines MUG quantity=120 *",
)(lambda s, order: s.approve(s.edit(order, MUG="96").id))
decides("a budget in a rejection makes a smaller draft", f"{ORDER} MUG *", f"{ORDER} JUG quantity=54 *")(
    lambda s, order: s.reject(order, "at most $700")
)
decides("a rejection can leave a product out", f"{ORDER} MUG *", f"{ORDER} JUG *")(
    lambda s, order: s.reject(order, "leave out the jugs")
)
decides("a cash cap set after the draft stops the approval", "refuse: *cash cap*", "write *")(
    lambda s, order: meanwhile(s, order, cash_cap=100)
)
decides("a rejected order cannot then be rejected again", "refuse: *already rejected*", "write *")(
    lambda s, order: s.reject(order) and s.reject(order)
)


@scene("stock/a slow supplier is asked weeks earlier", homeware, f"{ORDER} supplier=Potter", f"{ORDER} supplier=Grocer")
def slow_supplier(s):
    s.load("supplier,lead_time_days\nPotter,17\n", "sku,on_hand\nTEA,90\n")
    s.add_event()
    s.advance_to("2027-11-06")


@scene("stock/an event for one tag orders only that", homeware, f"{ORDER} MUG *", f"{ORDER} JUG *")
def one_tag(s):
    s.add_event(tag="gifts")
    s.start()
    s.advance_to("2027-11-12T09:00")


@scene("stock/the everyday restock orders what runs out", homeware, f"{ORDER} MUG *", f"{ORDER} RUG *")
def restock(s):
    s.load("sku,on_hand\nMUG,70\n")
    s.set(restock_weeks=1)
    s.advance_to("2027-11-08T09:00")


@scene("stock/a cancelled event withdraws its order", before_stock, "close purchase_order as withdrawn", WRITES)
def cancelled(s):
    s.reach("purchase_order")
    s.cancel_event()
