"""The project's own cases, and the scenes that they are recorded from."""
