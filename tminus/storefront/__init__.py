"""The tools of shoppers and their agents. `calls.call_tool` is the way in."""
