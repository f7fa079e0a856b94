"""A million order lines, from the compressed file into Postgres."""

import pandas
import polars
import psycopg
from sqlalchemy import create_engine

from benchmarks.gift_shop import gift_files, new_store, scratch_app
from benchmarks.timing import at_each_size, side_by_side, verdict
from tminus.actions.imports import import_files


def measure(size: int) -> dict[str, float]:
    lines = gift_files(size)[-1]
    with scratch_app() as app:
        engine, who = (
            create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(app.db.address())),
            new_store(app),
        )

        def reset() -> None:
            with app.db.connection() as conn:
                conn.execute("TRUNCATE order_lines; DROP TABLE IF EXISTS peer, floor; ")
                conn.execute("CHECKPOINT")

        def peer() -> None:
            frame = pandas.read_csv(lines, parse_dates=["InvoiceDate"], dtype={"Invoice": str, "StockCode": str})
            frame.to_sql("peer", engine, index=False, chunksize=50_000)

        def floor() -> None:
            frame = polars.read_csv(lines, infer_schema=False)
            with app.db.connection() as conn:
                conn.execute(
                    "CREATE TABLE floor (a text, b text, c text, d integer, e timestamp, f numeric, g text, h text)"
                )
                with conn.cursor().copy("COPY floor FROM STDIN (FORMAT csv)") as copy:
                    copy.write(frame.write_csv(include_header=False))

        contenders = {
            "T-Minus": lambda: import_files(app, who, [lines]),
            "pandas to_sql": peer,
            "floor: polars, COPY": floor,
        }
        ours, theirs, _ = side_by_side(contenders, reset).values()
        verdict("Times the speed of pandas", theirs.seconds / ours.seconds, theirs.seconds >= 2 * ours.seconds, "2")
        engine.dispose()
    return {"Import": ours.seconds}


if __name__ == "__main__":
    at_each_size(measure)
