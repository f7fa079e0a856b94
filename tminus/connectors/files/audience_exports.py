"""Consent, as each platform's export means it. Only a recorded yes is consent, and any opt-out is a refusal."""

import re

import polars as pl

from tminus.connectors.files.shaping import NOTHING, Reading, folded, joined

_YES, _NO = pl.lit("true"), pl.lit("false")
_SAYS_NO = folded("status").str.contains("^unsubscribe|cleaned|suppressed|bounced")
_SAYS_YES = folded("status").is_in(["subscribed", "subscribe"])


def _people(frame: pl.DataFrame, consent: pl.Expr, *more: str) -> pl.DataFrame:
    return frame.select(
        "row", "email", *more, name=joined("first_name", "last_name", by=" "), accepts_marketing=consent
    )


def shopify(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Its "no" does not tell those who left from those who never joined, so both count as having left."""
    return _people(frame, pl.col("accepts_marketing"), "customer")


def mailchimp(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """There is a file for each status. Only its name tells that of non-subscribers from that of subscribers."""
    name = reading.name.rpartition("/")[2].casefold()
    if "left" in reading.given or re.search("unsubscribed|cleaned", name):
        of_the_file = _NO
    elif re.search("non.?subscribed|transactional|archived|pending", name):
        of_the_file = NOTHING
    else:
        of_the_file = pl.when(pl.col("agreed").is_not_null()).then(_YES)
    consent = (
        pl.when(_SAYS_NO | pl.col("left").is_not_null())
        .then(_NO)
        .when(_SAYS_YES)
        .then(_YES)
        .when(pl.col("status").is_null())
        .then(of_the_file)
    )
    return _people(frame, consent)


def klaviyo(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    if "status" not in reading.given:
        reading.notes.append("It has no column Email Marketing Consent, so it gives nobody's consent.")
    suppressed = ~folded("suppressed").is_in(["[]", "none", "null", "false", "no"])
    return _people(frame, pl.when(_SAYS_NO | suppressed).then(_NO).when(_SAYS_YES).then(_YES))
