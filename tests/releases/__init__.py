"""Each released format's database of waiting runs: every table's rows, as that release wrote them."""

import gzip
import json
from pathlib import Path

import psycopg

FOLDER = Path(__file__).parent
SECRET_KEY = "The key of the databases in tests/releases"
_TABLES = r"""SELECT relname, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
              FROM pg_class t JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
              WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND attgenerated = ''
                AND relname !~ '^(procrastinate_|tminus_version|checkpoint_migrations)' GROUP BY 1 ORDER BY 1"""


def formats():
    return sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.json.gz"))


def save(address, name, stores):
    tables = {}
    with psycopg.connect(address) as conn:
        for table, columns in conn.execute(_TABLES).fetchall():
            with conn.cursor().copy(f"COPY {table} ({columns}) TO STDOUT") as copy:
                tables[f"{table} ({columns})"] = b"".join(copy).decode()
        sequences = dict(conn.execute("SELECT sequencename, last_value FROM pg_sequences WHERE last_value > 0"))
    content = json.dumps({"stores": stores, "sequences": sequences, "tables": tables}, indent=1, default=str)
    (FOLDER / f"{name}.json.gz").write_bytes(gzip.compress(content.encode(), mtime=0))


def read(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def load(address, name):
    """Into a database that has this format's tables."""
    saved = read(name)
    with psycopg.connect(address) as conn:
        # The rows come back as they were: no trigger adds to them, and their order does not matter.
        conn.execute("SET session_replication_role = replica")
        for table, rows in saved["tables"].items():
            with conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(rows)
        for sequence, value in saved["sequences"].items():
            conn.execute("SELECT setval(%s, %s)", [sequence, value])
