"""The `tminus` command, run in this process. `processes.py` runs it as a process, for tests in which that matters."""

import csv
import io
import json
from unittest.mock import patch

from typer.testing import CliRunner

from tminus.cli.main import cli, shared_options_first
from tminus.cli.session import Session


class Commands:
    """A subclass gives `attempt`."""

    def run(self, *arguments, typed=None):
        result = self.attempt(*arguments, typed=typed)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def export(self, name):
        return list(csv.DictReader(io.StringIO(self.run("export", name))))


class Terminal(Commands):
    """On an open app, and so on its clock. A refusal is raised, where a process would print it."""

    def __init__(self, app, store=None):
        self._app, self._store = app, ["--store", store] if store else []

    def attempt(self, *arguments, typed=None):
        line = shared_options_first([*self._store, *map(str, arguments)])
        with patch.object(Session, "app", self._app):
            ran = CliRunner().invoke(cli, line, typed, catch_exceptions=False)
        ran.returncode = ran.exit_code
        return ran
