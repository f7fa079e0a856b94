"""Records the cases again, from real runs of today's code: `python -m evals.record [PART OF A NAME]...`

A case is written only if it then replays, and meets its scene's own `must` and `must_not`.
"""

import logging
import random
import re
import sys
from importlib import import_module
from pathlib import Path

from evals.stage import SCENES, Stage
from tminus.db import past, stories, turns
from tminus.evals import cases, patches
from tminus.evals.freezing import Shared, freeze, shop_of
from tminus.evals.grading import matches
from tminus.evals.recordings import RecordedModel
from tminus.evals.replay import replay
from tminus.evals.scratch import STORE, Scratch
from tminus.evals.suite import scratch_server, shut_out_real_services
from tminus.spans import ID_SOURCE

FOLDER = Path(__file__).parent


def path_of(scene):
    return FOLDER / f"{re.sub(r'[^a-z0-9/]+', '-', scene.name.lower()).strip('-')}.json"


def seed_ids(seed):
    """So that a case changes only when the product has."""
    chance = random.Random(seed)

    def made(prefix):
        if prefix == "key":
            return f"{chance.getrandbits(128):032x}"
        return prefix + "".join(chance.choices("23456789abcdefghjkmnpqrstuvwxyz", k=8))

    ID_SOURCE.set(made)


def share(stage, name):
    with stage.read() as tx:
        tables, now = past.tables(tx.conn), tx.value("SELECT clock_timestamp()")
        rows = past.wind_back(tx, tables.values(), [now]).rows
        rows["order_lines"] = past.lines_at(tx, tables["order_lines"], now)
        setup = cases.Setup(**turns.start(tx.conn, STORE, tx.config, tx.now).setup)
        shop = shop_of(
            tx, setup, {table: [patches.slim(table, row) for row in rows[table]] for table in sorted(rows)}, {}
        )
    cases.write(shop, FOLDER / cases.SHOPS / f"{name}.json")
    return Shared(name, shop)


def play(scene, stage, shops):
    name = scene.shop.__name__.replace("_", "-")
    stage.model.replies = []
    seed_ids(name)
    scene.shop(stage)
    stage.start()
    shops[name] = shops.get(name) or share(stage, name)
    seed_ids(scene.name)
    scene.play(stage)
    with stage.read() as tx:
        (run,) = stories.latest(tx, 1)
    return freeze(stage.app, STORE, run.id, shared=shops[name], after=stage.after)


def label(case, scene):
    case.title, case.label, case.origin.labelled = scene.name.partition("/")[2], "right", "model-labelled"
    doing = (step for step in reversed(case.steps) if any(matches(scene.must[0], each) for each in step.must))
    last = next(doing, case.steps[-1])
    for step in case.steps:
        # A tool's whole result would be most of the file. Scenes name the parts that matter.
        step.must = [each for each in step.must if not each.startswith("answer result.")]
    last.must = [*(each for each in scene.must if each not in last.must), *last.must]
    last.must_not = [*(each for each in scene.must_not if each not in last.must_not), *last.must_not]


def record(scene, scratch, model, shops, folder):
    case = play(scene, Stage(scratch, model, folder), shops)
    label(case, scene)
    if not (faults := replay(scratch, model, case, shops[case.shop].shop).why):
        cases.write(case, path_of(scene))
    return faults


def main(parts):
    logging.disable(logging.WARNING)
    for module in sorted((FOLDER / "scenes").glob("[a-z]*.py")):
        import_module(f"evals.scenes.{module.stem}")
    chosen = [each for each in SCENES.values() if not parts or any(part in str(path_of(each)) for part in parts)]
    shops, failed = {}, 0
    with scratch_server() as (address, folder), RecordedModel() as model:
        shut_out_real_services(model.url)
        with Scratch(address, folder).opened() as scratch:
            for scene in chosen:
                try:
                    faults = record(scene, scratch, model, shops, folder)
                except Exception as error:
                    faults = [repr(error)]
                failed += bool(faults)
                print(*[f"{scene.name}: {each[:400]}\n" for each in faults[:4]], sep="", end="", flush=True)
    for path in set(cases.case_files(FOLDER).values()) - set(map(path_of, SCENES.values())):
        print(f"No scene makes {path.relative_to(FOLDER)}, so it is left as it is.")
    print(f"Recorded {len(chosen) - failed} of {len(chosen)} cases.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
