"""Keeping each run's story, and passing it on to tracing services."""
