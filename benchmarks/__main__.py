import subprocess
import sys

NAMES = (
    "importing",
    "stock_step",
    "resuming",
    "checkpoint_bytes",
    "scale",
    "pages",
    "storefront",
    "mailing",
    "commands",
    "backups",
    "accuracy",
    "vn2",
    "forecast_speed",
    "tool_search",
)

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
