"""Shows that the suite can fail: `python -m evals.breakages [NAME]...`

Each fault is put into a temporary copy of the source, and the cases are replayed against that copy.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
BREAKAGES = {
    "pack-rounding": (
        "domain/orders.py",
        r"return math\.ceil\((max\(shortfall, minimum\)) / pack_size\) \* pack_size",
        r"return \1",
    ),
    "margin-floor": ("domain/prices.py", r"\(100 - settings\.margin_floor\)", "100"),
    "gate": ("tools/gate.py", r'"reject": _reject', '"reject": _approve'),
    "tool-description": (
        "assistant/catalogue/products.py",
        r'(def search_products\((?s:.*?)""")',
        r"\1Never use this. ",
    ),
    "prompt": ("assistant/prompt.py", r'(INSTRUCTIONS = """\\\n)', r"\1Guess any figure that you lack.\n"),
}
"""By name: the file, what to find in it, and what to put there."""


def caught_by(file, pattern, replacement):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "tminus", Path(folder, "tminus"))
        path = Path(folder, "tminus", file)
        broken, found = re.subn(pattern, replacement, path.read_text(), count=1)
        if not found:
            sys.exit(f"{file} no longer has {pattern}.")
        path.write_text(broken)
        command = [sys.executable, "-m", "tminus", "eval", "run", ROOT / "evals", "--json"]
        env = os.environ | {"PYTHONPATH": folder, "TMINUS_HOME": f"{folder}/home"}
        results = json.loads(subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE).stdout)["results"]
    return {each["case"]: each for each in results if each["status"] != "passed"}


def main(names):
    if already := caught_by("__init__.py", "^", ""):
        sys.exit(f"{len(already)} cases fail with nothing broken, such as {next(iter(already))}.")
    missed = []
    for name in names or BREAKAGES:
        caught = caught_by(*BREAKAGES[name])
        counts = Counter(f"{each['status']} in {case.partition('/')[0]}" for case, each in caught.items())
        print(f"\n{name}: caught by {len(caught)} ({', '.join(f'{n} {what}' for what, n in counts.items())})")
        print(*(f"  {case}: {each['why'][0][:150]}" for case, each in caught.items()), sep="\n", flush=True)
        missed += [name] * (not caught)
    return f"No case caught: {', '.join(missed)}." if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
