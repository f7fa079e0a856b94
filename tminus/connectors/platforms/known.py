"""The platforms that a store can be connected to."""

from tminus.connectors.platforms.platform import Platform
from tminus.connectors.platforms.shopify.connector import Shopify
from tminus.connectors.platforms.square.connector import Square
from tminus.connectors.platforms.woocommerce.connector import WooCommerce

PLATFORMS: dict[str, type[Platform]] = {"shopify": Shopify, "woocommerce": WooCommerce, "square": Square}
