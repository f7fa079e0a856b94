"""What is due, and the worker that keeps asking."""
