"""An export's stock at several locations: which of it can be sold, and which is elsewhere."""

from dataclasses import dataclass

import polars as pl

from tminus.connectors.files.shaping import NOTHING, Reading, as_json, number
from tminus.domain import words
from tminus.domain.catalogue import name_key


@dataclass(frozen=True)
class Counted:
    locations: list[str]
    on_hand: pl.Expr
    elsewhere: pl.Expr
    """JSON: the units at each location, and null for one that is part of `on_hand`."""
    location: pl.Expr
    """Where `on_hand` is. Empty text if it is a sum."""


def count_stock(frame: pl.DataFrame, reading: Reading) -> Counted:
    """From the columns `at:LOCATION`. Until the merchant says which one sells, they all do."""
    units = {name.removeprefix("at:"): number(name) for name in frame.columns if name.startswith("at:")}
    units = {place: at for place, at in units.items() if frame.select(at.is_not_null().any()).item()}
    if not units:
        return Counted([], NOTHING, NOTHING, NOTHING)
    main = reading.store.settings.main_location
    if main is None:
        selling = [place for place, at in units.items() if frame.select((at != 0).any()).item()] or list(units)
    else:
        selling = [place for place in units if name_key(place) == name_key(main)]
    if len(selling) > 1:
        reading.notes.append(
            f"Stock is the sum of {words.some(selling)}. If only one of them sells, say which with "
            "tminus settings main_location=NAME, and import this again."
        )
    elif selling:
        reading.notes.append(f"Stock is that at {selling[0]}.")
    else:
        reading.notes.append(f"It has no stock at {main}, the location that sells, only at {words.some(list(units))}.")

    def products(condition: list[pl.Expr]) -> int:
        return int(frame.select(pl.any_horizontal(condition).sum()).item())

    reading.note("Negative at one location or more", products([at < 0 for at in units.values()]), "product")
    reading.note("Rounded down to whole units", products([at != at.floor() for at in units.values()]), "product")
    tracked = pl.any_horizontal(at.is_not_null() for at in units.values())
    on_hand = NOTHING
    if selling:
        total = pl.sum_horizontal(units[place].fill_null(0) for place in selling)
        on_hand = pl.when(tracked).then(total.floor().cast(pl.Int64).cast(pl.String))
    elsewhere = (
        (NOTHING if main is None or place in selling else at.floor().cast(pl.Int64)).alias(place)
        for place, at in units.items()
    )
    location = pl.lit(main if not selling else selling[0] if len(selling) == 1 else "")
    return Counted(list(units), on_hand, as_json(*elsewhere), location)
