"""WooCommerce, through its REST API."""
