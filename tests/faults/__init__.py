"""A seeded fault harness: real processes work through days of sales while things break around them.

The seed fixes the stores, the events, the decisions and the faults. Where in the work each fault lands is up to the
machine. `make faults` runs it long, and `test_faults.py` short.
"""
