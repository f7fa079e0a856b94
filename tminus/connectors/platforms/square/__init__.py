"""Square, through its Catalog, Inventory, Orders and Customers APIs."""
