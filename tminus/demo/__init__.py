"""A generated shop to try T-Minus on."""
