"""Shop platforms, each behind the interface in `platform.py`."""
