"""Send `Authorization: Bearer TOKEN`, with a token from `tminus token`.

Money is a decimal string, and times are ISO 8601 with the store's offset.
A refusal is `{"detail": "…"}` with status 403 (beyond the token's scope or its holder's role), 404 (no such id),
409 (decided already) or 422 (a limit, or bad input).
"""
