"""Each benchmark runs T-Minus and its peer side by side. `make bench` runs them all."""
