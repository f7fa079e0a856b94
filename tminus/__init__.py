"""T-Minus: the store agent that works backward from the sales on your calendar."""
