"""The generated shops that the cases share. Each stands just before the step that its cases are about."""

from datetime import date, datetime

from tests.shop import CUSTOMERS, DAILY, PRODUCTS, SUPPLIERS, steady_sales
from tminus.demo.small_shops import SHOPS, stock_small_shop

NOW = datetime.fromisoformat("2027-11-05T08:00-04:00")
ORDERS = """date,sku,quantity,order_id,email,status,fulfilment,shipped_on,carrier,tracking_number,tracking_url
2027-11-01,MUG,2,#1001,ann@example.com,paid,shipped,2027-11-02,UPS,1Z999AA1,https://ups.example/1Z999AA1
2027-11-01,TEA,1,#1001,,,,,,,
2027-11-03,RUG,1,#1002,bob@example.com,paid,unfulfilled,,,,
2027-11-03,JUG,1,#1003,bob@example.com,cancelled,unfulfilled,,,,
2027-10-20,JUG,2,#1004,cat@example.com,paid,delivered,2027-10-21,DHL,JD014600,
2027-10-22,TEA,3,#1005,cat@example.com,refunded,unfulfilled,,,,
2027-11-02,MUG,1,W-2001,dan@example.com,paid,partial,2027-11-03,,,
2027-11-09,JUG,1,#1006,bob@example.com,paid,unfulfilled,,,,
"""


def homeware(s, model=False, products=PRODUCTS, **store):
    """Four products that sell steadily. Mugs and jugs will run short."""
    s.open("Homeware", NOW, model=model, **store)
    s.load(products, SUPPLIERS, CUSTOMERS, steady_sales(DAILY, date(2027, 8, 7), date(2027, 12, 3)))


def before_stock(s):
    homeware(s)
    s.add_event()
    s.advance_to("2027-11-12T08:00")


def _stocked_up(s, until, **store):
    homeware(s, products=PRODUCTS.replace(",230,", ",900,").replace(",120,", ",500,"), **store)
    s.add_event()
    s.approve_until(until)


def before_pricing(s):
    _stocked_up(s, "2027-11-16T08:00")


def before_pricing_in_germany(s):
    _stocked_up(s, "2027-11-16T08:00", currency="EUR", timezone="Europe/Berlin")


def before_campaign(s):
    _stocked_up(s, "2027-11-19T08:00", model=True)


def before_sale(s):
    s.script(None)
    _stocked_up(s, "2027-11-25T23:00", model=True)


def with_a_model(s):
    homeware(s, model=True)


def with_orders(s):
    s.open("Homeware", NOW, model=True)
    s.load(PRODUCTS, CUSTOMERS, ORDERS)


def _small(s, which):
    name, currency, timezone = SHOPS[which]
    s.open(name, NOW, currency, timezone, model=True)
    stock_small_shop(s.app, s.who, which)


def grocer(s):
    _small(s, "grocer")


def printer(s):
    _small(s, "printer")


def gifts(s):
    _small(s, "gifts")
