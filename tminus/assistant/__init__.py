"""The merchant's assistant: tools for a model or another agent, and the loop that uses them."""
