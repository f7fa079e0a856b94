"""Read tools, write tools, and the gate that every write waits at."""
