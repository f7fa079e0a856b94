"""Postgres: the embedded server, migrations, and queries by subject."""
