"""`python -m benchmarks [NAME ...]`. The BENCH_ variables are explained in docs/speed.md."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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

failed = []
with tempfile.TemporaryDirectory() as folder:
    Path(os.environ.setdefault("BENCH_FOLDER", folder)).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}", flush=True)
        began = time.monotonic()
        status = subprocess.run([sys.executable, "-u", "-m", f"benchmarks.{name}"]).returncode
        print(f"{name} {'FAILED after' if status else 'took'} {time.monotonic() - began:.0f} s", flush=True)
        failed += [name] * bool(status)
sys.exit(f"These did not run to their end: {', '.join(failed)}" if failed else 0)
