import compileall
import os
import shutil
import uuid
from pathlib import Path

import psycopg
import pytest
from chatting import Chat
from hypothesis import settings
from mailbox_server import Mailbox
from model_server import ScriptedModel
from processes import Home
from psycopg.conninfo import make_conninfo
from shop import Clock, Shop
from terminal import Terminal

import tminus
from tminus.app import open_app
from tminus.config import Config

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.register_profile("long", deadline=None, max_examples=3000, database=None, print_blob=True)
settings.load_profile("seeded")

pytest_plugins = ["replaying", "clients"]

SHARED = Path(__file__).parents[2] / "shared"

for name in [
    name
    for name in os.environ
    if name.startswith(("TMINUS_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LANGFUSE_", "OTEL_"))
]:
    del os.environ[name]
# The servers that stand in for the outside are all on loopback.
os.environ |= {"TMINUS_ALLOW_PRIVATE": "127.0.0.1", "TMINUS_ALLOWED_HOSTS": "testserver"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An app on an embedded Postgres. Tests share it, and are kept apart as stores are."""
    with open_app(Config(home=tmp_path_factory.mktemp("home"))) as app:
        with app.db.connection() as conn:
            # No test crashes this server. And each import analyses tables that hold the rows of every earlier test.
            for setting in ("fsync = off", "default_statistics_target = 5"):
                conn.execute(f"ALTER SYSTEM SET {setting}")
            conn.execute("SELECT pg_reload_conf()")
        yield app


@pytest.fixture
def shop(server, tmp_path):
    """A rehearsal on Friday 5 November 2027, three weeks before Black Friday."""
    return Shop.stocked(server, tmp_path)


@pytest.fixture
def empty_shop(server, tmp_path):
    return Shop(server, tmp_path)


@pytest.fixture
def database_url(server):
    """An empty database on the same server."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server.db.address(), autocommit=True) as conn:
        conn.execute(f"CREATE DATABASE {name}")
    return make_conninfo(server.db.address(), dbname=name)


@pytest.fixture
def mailbox():
    with Mailbox() as box:
        yield box


@pytest.fixture
def live(server, mailbox, tmp_path):
    """A store on the wall clock, which the test sets, sending to a real SMTP server."""
    config = Config(
        home=server.config.home,
        database_url=server.db.address(),
        smtp_url=mailbox.url,
        public_url="https://tminus.example",
    )
    clock = Clock("2027-11-05T08:00Z")
    with open_app(config, clock) as app:
        yield Shop.stocked(app, tmp_path, clock=clock)


@pytest.fixture(scope="session")
def compiled():
    """As an installed copy is, even where Python is told to write no bytecode."""
    compileall.compile_dir(Path(tminus.__file__).parent, quiet=1)


@pytest.fixture
def new_home(tmp_path, compiled):
    """For real processes, on a machine where T-Minus has never run."""
    with Home(tmp_path / "home") as own:
        yield own


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """The folder of an embedded server that has the tables, and no store."""
    with open_app(Config(home=tmp_path_factory.mktemp("migrated"))) as app:
        return app.config.folder / "postgres"


@pytest.fixture
def home(new_home, migrated):
    """For real processes, with an embedded server of their own."""
    shutil.copytree(migrated, new_home.folder / "postgres")
    return new_home


@pytest.fixture
def app(home):
    """This process's own way into that server."""
    with open_app(Config(home=home.folder)) as opened:
        yield opened


@pytest.fixture
def terminal(app):
    return Terminal(app)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return SHARED


@pytest.fixture
def chat(shop):
    with ScriptedModel() as model:
        yield Chat(shop, model)
