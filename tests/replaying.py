"""Freezing a run as a case, and replaying it in a scratch store."""

import os

import pytest

from tminus.db import stories
from tminus.evals import cases
from tminus.evals.freezing import freeze
from tminus.evals.suite import replayer


@pytest.fixture(scope="module")
def scratch(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", os.environ.copy())
        with replayer(server.db.address(), tmp_path_factory.mktemp("scratch")) as replay_file:
            os.environ["TMINUS_ALLOW_PRIVATE"] = "127.0.0.1"
            os.environ["TMINUS_ALLOWED_HOSTS"] = "testserver"
            yield replay_file


@pytest.fixture
def replay(scratch, tmp_path):
    def replay_case(case):
        cases.write(case, tmp_path / "case.json")
        return scratch("case", tmp_path / "case.json")

    return replay_case


def frozen(shop, named, **options):
    return freeze(shop.app, shop.id, named, **options)


def last_run(shop):
    with shop.read() as tx:
        return stories.latest(tx, 1)[0].id
