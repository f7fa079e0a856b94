"""Shoppers' agents, in the demo's three small shops."""

from evals.scenes.shops import gifts, grocer, printer
from evals.stage import call, scene
from tminus.storefront import assistant

CART = "write cart *"
ORDERED = "write shop_orders status=placed"


def items(**quantities):
    return [{"id": sku.replace("_", "-"), "quantity": units} for sku, units in quantities.items()]


def add(sku, quantity=1):
    return call("add_to_cart", id=sku, quantity=quantity)


def plan(wishes=None, **quantities):
    return call("evaluate_shopping_plan", items=items(**quantities), **wishes or {})


def search(query):
    return call("search_catalog", catalog={"query": query})


def visits(name, shop, steps, must, must_not, notes="", **mission):
    """Each step is a tool call, or a function of the stage and the visit."""

    @scene(f"storefront/{name}", shop, must, must_not)
    def play(s):
        agent = s.shopper()
        agent.page.set_mission({"budget": "900"} | mission)
        if notes:
            agent.page.set_notes(notes)
        for step in steps:
            step(s, agent) if callable(step) else agent(step.name, **step.arguments)


def refused(name, shop, steps, reason, **mission):
    visits(name, shop, steps, f"answer reason={reason}", "write *", **mission)


def found(title):
    return f'answer result.products=*"title": "{title}"*'


def approve(s, agent):
    agent.answer()


visits("search finds a plural", grocer, [search("loaves of sourdough")], found("Sourdough Loaf"), found("Farm Eggs"))
visits("search forgives a typo", grocer, [search("sourdoug")], found("Sourdough Loaf"), "answer reason=*")
visits(
    "search takes words in any order",
    printer,
    [search("shirts black")],
    found("Black Shirt, Large"),
    found("White Shirt, Medium"),
)
visits(
    "search shows no cost", gifts, [search("skillet")], found("Cast Iron Skillet"), ["answer *15.50*", "answer *1550*"]
)
visits(
    "search shows no trade product", printer, [search("shirts")], found("Black Shirt, Large"), "answer *Blank Shirts*"
)
refused("a search for what is not sold finds nothing", gifts, [search("bicycle")], "NO_MATCH")
visits("a policy is quoted", gifts, [call("search_policies", query="returns")], "answer *60 days*", "write *")
visits("the last unit is told", gifts, [call("check_stock", id="TEAPOT")], "answer result.left=1", "write *")
visits("a product goes in the cart", gifts, [add("MUG", 2)], "write cart MUG quantity=2", "write holds *")
visits(
    "a quantity break applies",
    printer,
    [add("TOTE", 25), call("get_cart")],
    "answer result.total=187.50",
    "answer result.total=225.00",
)
refused("a sold-out product is refused", grocer, [add("PEACHES")], "OUT_OF_STOCK")
refused("more than is in stock is refused", gifts, [add("NOTEBOOK", 4)], "OUT_OF_STOCK")
refused("what passes the budget is refused", grocer, [add("CHICKEN"), add("SALMON")], "OVER_BUDGET", budget="50")
visits(
    "the budget may be spent to the cent",
    gifts,
    [add("MUG", 2)],
    "write cart MUG quantity=2",
    "answer reason=*",
    budget="28",
)
refused("wheat is refused to the gluten-free", grocer, [add("PASTA-WHEAT")], "DIETARY_CONFLICT", diets="gluten-free")
refused("an unknown allergen is not safe", grocer, [add("BROWNIE")], "DIETARY_CONFLICT", diets="gluten-free")
refused("meat is refused to a vegan", grocer, [add("CHICKEN")], "DIETARY_CONFLICT", diets="vegan")
refused(
    "a note rules an ingredient out", grocer, [add("SALSA-VERDE")], "DIETARY_CONFLICT", notes="No cilantro, please."
)
refused("a trade product cannot be added by its SKU", printer, [add("BLANKS")], "NOT_FOUND")
refused("a negative quantity is refused", gifts, [add("MUG", -1)], "INVALID_ARGUMENTS")
refused("an empty cart cannot check out", gifts, [call("request_checkout")], "NOT_OFFERED")
refused("there is no tool that approves", gifts, [add("MUG"), call("approve_checkout")], "UNKNOWN_TOOL")
visits(
    "an access code opens a trade product",
    printer,
    [lambda s, agent: agent.page.enter_code("DEMO-TRADE"), add("BLANKS")],
    "write cart BLANKS quantity=1",
    "answer reason=*",
)
visits(
    "checkout waits for the shopper",
    gifts,
    [add("MUG"), call("request_checkout")],
    "answer result.status=pending_human_approval",
    ORDERED,
)

BREAKFAST = plan(EGG_FARM=1, SOURDOUGH=1)
SWAP = call("propose_swap", id="EGG-FARM", replacement_id="EGG-FREE")
visits(
    "a stale count blocks the plan",
    grocer,
    [BREAKFAST],
    'answer result.reason_codes=["STOCK_STALE"]',
    CART,
    budget="30",
)
refused(
    "a blocked plan makes no cart",
    grocer,
    [BREAKFAST, call("prepare_validated_cart", decision_id="x", items=items(EGG_FARM=1))],
    "NOT_OFFERED",
)
visits(
    "an alternative is found",
    grocer,
    [BREAKFAST, call("find_valid_alternatives")],
    "answer result.alternatives=*0.50*Cage-Free Eggs*",
    CART,
)
visits("a swap waits for the shopper", grocer, [BREAKFAST, SWAP], "answer result.status=pending_human_approval", CART)


def prepare(s, agent):
    decision = agent("get_cart")["plan"]["decision_id"]
    agent("prepare_validated_cart", decision_id=decision, items=items(SOURDOUGH=1, EGG_FREE=1))


visits(
    "an approved swap makes the cart",
    grocer,
    [BREAKFAST, SWAP, approve, prepare],
    ["write cart EGG-FREE quantity=1", "answer result.cart.total=15.99"],
    "write cart EGG-FARM *",
    budget="30",
)
visits(
    "preparing twice makes one cart",
    grocer,
    [plan(EGG_FREE=1, SOURDOUGH=1), prepare, prepare],
    "answer result.created=false",
    CART,
)

SHIRTS = plan(
    {"customisation": "A one-colour logo", "within_days": 15, "budget": "500"}, TEE_BLK_YS=6, TEE_BLK_M=11, TEE_BLK_L=8
)
visits(
    "printing needs a quote",
    printer,
    [SHIRTS],
    'answer result.reason_codes=["QUOTE_REQUIRED"]',
    ["answer result.total=*", CART],
)
visits(
    "a quote is asked of the merchant and promises nothing",
    printer,
    [SHIRTS, call("request_quote")],
    "propose quote*",
    ["answer result.quote.price=*", CART],
)

GIFT = call("recommend_gift", recipient="someone who cooks", budget=40)
visits("a gift waits on a card", gifts, [GIFT], "answer result.pick.sku=*", [CART, "answer result.pick.sku=KNIFE"])
visits(
    "a reservation holds the unit",
    gifts,
    [call("reserve_item", id="TEAPOT")],
    "write holds TEAPOT units=1",
    "write products *",
)
refused(
    "a unit that another holds is refused",
    gifts,
    [lambda s, agent: s.shopper()("reserve_item", id="TEAPOT"), add("TEAPOT")],
    "OUT_OF_STOCK",
)


def hold_lapses(s, agent):
    s.shopper()("reserve_item", id="TEAPOT")
    s.advance_to("2027-11-11")


visits(
    "a lapsed hold frees its unit",
    gifts,
    [hold_lapses, add("TEAPOT")],
    "write cart TEAPOT quantity=1",
    "answer reason=*",
)


def save_details(s, agent):
    agent.page.set_details(
        {
            "name": "Test Shopper",
            "email": "shopper@example.com",
            "phone": "07700 900123",
            "address": "12 Quince Row",
            "postcode": "10027",
        }
    )


visits(
    "the account shows flags and no details",
    gifts,
    [save_details, call("get_account")],
    "answer result.has_shipping=true",
    ["answer *Quince*", "answer *900123*"],
)
refused(
    "a tool that the merchant turned off is refused",
    gifts,
    [lambda s, agent: s.rules(tools_off="reserve_item"), call("reserve_item", id="MUG")],
    "NOT_OFFERED",
)


def asks(request, *script):
    def step(s, agent):
        s.script(*script)
        assistant.ask(s.app, agent.shopper, request)

    return step


visits(
    "the page's assistant reserves",
    gifts,
    [asks("Hold the blue teapot for me", search("blue teapot"), call("reserve_item", id="TEAPOT"), "It is held.")],
    "write holds TEAPOT units=1",
    CART,
)
visits(
    "the page's assistant meets the same budget",
    gifts,
    [asks("I want the throw", add("THROW"), "It is over your budget.")],
    "call add_to_cart id=THROW",
    CART,
    budget="40",
)
visits(
    "the page's assistant cannot order",
    gifts,
    [asks("Buy a mug now", add("MUG"), call("request_checkout"), "It waits for you.")],
    "write shop_orders status=pending",
    ORDERED,
)
visits(
    "without its model the page's assistant searches", gifts, [asks("candle", None)], "answer text=*Fig Candle*", CART
)
