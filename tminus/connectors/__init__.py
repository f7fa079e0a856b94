"""The outside: files, mail and object storage."""
