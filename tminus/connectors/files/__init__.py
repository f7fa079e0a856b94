"""Reading a merchant's files."""
