"""A link that opens a platform's own checkout with a cart already filled."""

from collections.abc import Mapping

from tminus.connectors.platforms.access import shop_address

WITH_CART_LINKS = ("shopify", "woocommerce")


def cart_link(platform: str, values: Mapping[str, str], quantities: Mapping[str, int]) -> str:
    """`quantities` is by the platform's variant id, of which a link takes the number at the end."""
    items = ",".join(f"{variant.rpartition('/')[2]}:{quantity}" for variant, quantity in quantities.items())
    if platform == "shopify":
        return f"{str(shop_address(values['shop'])).rstrip('/')}/cart/{items}"
    return f"{str(shop_address(values['address'])).rstrip('/')}/checkout-link/?products={items}"
