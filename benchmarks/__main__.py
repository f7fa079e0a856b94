"""`python -m benchmarks [NAME ...]`. BENCH_ROUNDS, BENCH_SIZES and BENCH_FOLDER are explained in docs/speed.md."""

import os
import subprocess
import sys
import tempfile

NAMES = (
    "importing",
    "forecast_speed",
    "stock_step",
    "resuming",
    "tracing",
    "checkpoint_bytes",
    "scale",
    "mailing",
    "pages",
    "storefront",
    "tool_search",
    "commands",
    "everything",
    "backups",
    "accuracy",
    "vn2",
)

with tempfile.TemporaryDirectory() as folder:
    os.environ.setdefault("BENCH_FOLDER", folder)
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
