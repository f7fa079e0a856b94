"""The rules that shoppers and their agents meet. The time is passed in, and no model is asked."""
