import argparse
import importlib
import logging
import signal
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from faults.harness import Plan, run

if __name__ == "__main__":
    logging.getLogger("uvicorn").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser("make faults", description="Runs days of sales while things break.")
    parser.add_argument("subject", nargs="?", choices=["product", "textbook"], default="product")
    for name, default in asdict(Plan()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default, help=f"default: {default:d}")
    given = vars(parser.parse_args())
    subject, folder = importlib.import_module(f"faults.{given.pop('subject')}"), tempfile.mkdtemp(prefix="faults-")
    print(f"The database and processes.log are kept in {folder}.", flush=True)
    shared = Path(__file__).parents[3] / "shared"
    report = run(subject, Plan(**given), Path(folder), shared, lambda text: print(text, flush=True))
    for title, counts in {"Faults": report.faults, "Findings": report.kinds}.items():
        print(f"\n{title}: {counts.total():,}", *(f"{n:>7,} {name}" for name, n in sorted(counts.items())), sep="\n")
    print("Checked:", *(f"{n:>7,} {name}" for name, n in report.tally.items()), sep="\n")
    print(f"Answers with status 500: {len(report.server_errors)}", *report.server_errors[:10], sep="\n")
    sys.exit(bool(report.findings or report.server_errors))
