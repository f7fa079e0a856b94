"""Every tool that can change a store. A test pins this list, so that adding to it is a deliberate act."""

from typing import Any

from tminus.tools.campaign import SendCampaign
from tminus.tools.discount_code import SetDiscountCode
from tminus.tools.end_sale import EndSale
from tminus.tools.event import SetEvent
from tminus.tools.hand_over import CloseShopOrder
from tminus.tools.order_change import ChangeOrder
from tminus.tools.outside_call import CallOutsideTool
from tminus.tools.price_change import ChangePrices
from tminus.tools.purchase_order import PlaceOrder
from tminus.tools.quote import AnswerQuote
from tminus.tools.receipt import ReceiveOrder
from tminus.tools.stock_count import AdjustStock
from tminus.tools.stop_campaign import StopCampaign
from tminus.tools.terms import EditTerms
from tminus.tools.transfer import TransferStock
from tminus.tools.write import WriteTool

_TOOLS: tuple[WriteTool[Any], ...] = (
    PlaceOrder(),
    ChangeOrder(),
    ReceiveOrder(),
    AdjustStock(),
    TransferStock(),
    ChangePrices(),
    EndSale(),
    SetDiscountCode(),
    SendCampaign(),
    StopCampaign(),
    SetEvent(),
    EditTerms(),
    AnswerQuote(),
    CloseShopOrder(),
    CallOutsideTool(),
)
WRITE_TOOLS = {tool.kind: tool for tool in _TOOLS}
