"""The storefront: what is for sale, and what shoppers have done."""
