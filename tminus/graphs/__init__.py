"""The checkpointed graphs, and the one way to resume them."""
