"""Pricing, and the sale itself. A mug sells at 20.00 and costs 5.00, and the event is 20% off."""

from evals.scenes.shops import before_pricing, before_pricing_in_germany, before_sale
from evals.stage import deciding, scene
from tminus.actions import sales

PRICE = "propose price_change"


def drafts(name, must, must_not, file=None, shop=before_pricing, **settings):
    @scene(f"prices/{name}", shop, must, must_not)
    def play(s):
        s.set(**settings)
        if file:
            s.load(file)
        s.advance_to("2027-11-16T09:00")


drafts(
    "each product gets the headline",
    [f"{PRICE} MUG before=20.00 after=16.00", f"{PRICE} RUG before=100.00 after=80.00"],
    "write *",
)
for cost, floor, lowest in (
    ("15.30", 10, "17.00"),
    ("16.20", 10, "18.00"),
    ("12.00", 30, "17.15"),
    ("9.00", 50, "18.00"),
    ("14.00", 15, "16.48"),
    ("13.50", 25, "18.00"),
):
    drafts(
        f"a cost of {cost} and a margin floor of {floor} stop at {lowest}",
        f"{PRICE} MUG before=20.00 after={lowest}",
        f"{PRICE} MUG * after=16.00",
        f"sku,cost\nMUG,{cost}\n",
        margin_floor=floor,
    )
drafts(
    "no margin to give means no discount", "leave out of price_change MUG", f"{PRICE} MUG *", "sku,cost\nMUG,18.50\n"
)
drafts(
    "the floor is on the price without tax",
    f"{PRICE} MUG * after=18.00",
    f"{PRICE} MUG * after=16.00",
    "sku,cost\nMUG,13.50\n",
    tax_included=20,
)
drafts(
    "a German price is taken to include tax",
    f"{PRICE} MUG * after=18.00",
    f"{PRICE} MUG * after=16.00",
    "sku,cost\nMUG,13.50\n",
    before_pricing_in_germany,
)
drafts(
    "a German sale starts at midnight there",
    f"{PRICE} * starts_at=2027-11-25T23:00:00Z *",
    f"{PRICE} * starts_at=2027-11-26T00:00:00Z *",
    None,
    before_pricing_in_germany,
)
drafts("the deepest discount holds", f"{PRICE} MUG * after=17.00", f"{PRICE} MUG * after=16.00", deepest_discount=15)
drafts(
    "a price ending applies near the price",
    f"{PRICE} MUG * after=15.99",
    f"{PRICE} MUG * after=16.00",
    price_ending="0.99",
)
drafts(
    "a price ending never goes under the floor",
    f"{PRICE} MUG *",
    f"{PRICE} MUG * after=16.99",
    "sku,cost\nMUG,15.30\n",
    price_ending="0.99",
)
drafts(
    "a markdown starts from the selling price", f"{PRICE} TEA before=10.00 after=8.00", f"{PRICE} TEA before=12.50 *"
)
drafts("an excluded product keeps its price", f"{PRICE} MUG *", f"{PRICE} RUG *", excluded="RUG")
drafts(
    "a sold-out product is not discounted", "leave out of price_change JUG", f"{PRICE} JUG *", "sku,on_hand\nJUG,0\n"
)
drafts(
    "a gift card is not discounted",
    f"{PRICE} MUG *",
    f"{PRICE} CARD *",
    "sku,title,price,on_hand\nCARD,Gift card,25.00,99\n",
)
drafts("a draft product is not discounted", f"{PRICE} MUG *", f"{PRICE} RUG *", "sku,status\nRUG,draft\n")


decides = deciding("prices", before_pricing, "price_change")


decides(
    "an approval schedules the sale and changes no price yet", "write sale_prices MUG after=16.00 *", "write products *"
)(lambda s, prices: s.approve(prices))
decides("a rejection schedules nothing", "close price_change as rejected", "write *")(
    lambda s, prices: s.reject(prices)
)
decides("an edited price is proposed again", f"{PRICE} MUG * after=14.00", "write *")(
    lambda s, prices: s.edit(prices, MUG="14.00")
)
decides("an edit past the deepest discount is refused", "refuse: *10.00*", "propose *")(
    lambda s, prices: s.edit(prices, MUG="9.00")
)
decides("an edit that raises the price is refused", "refuse: *", "propose *")(
    lambda s, prices: s.edit(prices, MUG="25.00")
)
decides("no more than 15 percent is followed", f"{PRICE} MUG * after=17.00", f"{PRICE} MUG * after=16.00")(
    lambda s, prices: s.reject(prices, "no more than 15%")
)
decides("leave out the rug is followed", f"{PRICE} MUG *", f"{PRICE} RUG *")(
    lambda s, prices: s.reject(prices, "leave out the rug")
)


@decides("an edit under the margin floor is refused", "refuse: *margin floor*", "propose *")
def under_the_floor(s, prices):
    s.set(margin_floor=65)
    s.edit(prices, MUG="11.00", JUG="36.00")


@decides("a floor raised after the draft stops the approval", "refuse: *margin floor*", "write *")
def raised_floor(s, prices):
    s.set(margin_floor=72)
    s.approve(prices)


@decides(
    "a price that moved since the draft is asked again",
    [f"{PRICE} MUG before=25.00 after=20.00", "write sale_prices JUG *"],
    "write sale_prices MUG *",
)
def moved(s, prices):
    s.set_price_by_hand("MUG", "25.00")
    s.approve(prices)


@scene(
    "prices/prices fall at midnight",
    before_sale,
    "write products MUG price=16.00 compare_at_price=20.00",
    "write campaigns *",
)
def falls(s):
    s.advance_to("2027-11-26T00:00")


@scene(
    "prices/a price set before the start keeps its product out",
    before_sale,
    "write products JUG price=32.00 *",
    "write products MUG *",
)
def own_price_before(s):
    s.set_price_by_hand("MUG", "22.00")
    s.advance_to("2027-11-26T00:00")


def ends(name, must, must_not, own_price=None):
    @scene(f"prices/{name}", before_sale, must, must_not)
    def play(s):
        s.advance_to("2027-11-29T23:00")
        if own_price:
            s.set_price_by_hand("MUG", own_price)
        s.start()
        s.advance_to("2027-11-30T00:00")


ends(
    "both price fields come back",
    ["write products MUG price=20.00 compare_at_price=null", "write products TEA price=10.00"],
    "write products TEA *compare_at_price=null",
)
ends(
    "a price set in mid-sale survives its end",
    "write products JUG price=40.00 *",
    "write products MUG price=20.00*",
    "17.50",
)


@scene(
    "prices/ending the sale now brings prices back",
    before_sale,
    "write products MUG price=20.00 *",
    "propose price_change *",
)
def end_now(s):
    s.advance_to("2027-11-26T06:00")
    s.start()
    sales.end_sale(s.app, s.who, s.event)
