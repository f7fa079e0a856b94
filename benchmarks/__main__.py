import subprocess
import sys

NAMES = ("importing", "stock_step", "resuming", "pages", "commands")

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
