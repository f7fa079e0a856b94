"""Every tool that can change a store. A test pins this list, so that adding to it is a deliberate act."""

from typing import Any

from tminus.tools.campaign import SendCampaign
from tminus.tools.event import SetEvent
from tminus.tools.price_change import ChangePrices
from tminus.tools.purchase_order import PlaceOrder
from tminus.tools.write import WriteTool

_TOOLS: tuple[WriteTool[Any], ...] = (
    PlaceOrder(),
    ChangePrices(),
    SendCampaign(),
    SetEvent(),
)
WRITE_TOOLS = {tool.kind: tool for tool in _TOOLS}
