"""Keeping a store in step with its platform, by its API or by files."""
