"""Shop platforms on loopback, over real HTTP. `store.py` and `server.py` hold what a test can do with one."""

from standins.shopify import ShopifyStandIn
from standins.square import SquareStandIn
from standins.woocommerce import WooCommerceStandIn

STANDINS: dict[str, type] = {"shopify": ShopifyStandIn, "woocommerce": WooCommerceStandIn, "square": SquareStandIn}


def skip_waits(monkeypatch) -> list[float]:
    """Makes the connectors' waits instant. The list fills with the seconds that they would have waited."""
    waits: list[float] = []
    monkeypatch.setattr("tminus.connectors.platforms.client.sleep", waits.append)
    return waits
