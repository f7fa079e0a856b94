import re
import shlex
from pathlib import Path

from shop import CUSTOMERS, DAILY, PRODUCTS, SUPPLIERS, day, steady_sales
from typer.main import get_command

from tminus.cli.main import cli
from tminus.config import Config
from tminus.domain.settings import StoreSettings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [" ".join((*path, name))]


def test_every_command_setting_and_variable_is_documented():
    reference, running = (DOCS / "reference.md").read_text(), (DOCS / "running.md").read_text()
    assert [name for name in commands(get_command(cli)) if not re.search(rf"`{name}[ `]", reference)] == []
    assert [name for name in StoreSettings.model_fields if f"`{name}`" not in reference] == []
    assert [name for name in Config.model_fields if f"`TMINUS_{name.upper()}`" not in running] == []


def test_every_link_between_pages_leads_to_one():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_rehearsal_in_getting_started_reaches_a_decision(home, tmp_path, monkeypatch):
    sales = steady_sales(DAILY, day("2027-08-01"), day("2027-12-31"))
    for name, content in {"products": PRODUCTS, "suppliers": SUPPLIERS, "customers": CUSTOMERS, "sales": sales}.items():
        (tmp_path / f"{name}.csv").write_text(content)
    monkeypatch.chdir(tmp_path)
    shown = re.findall(r"^tminus (.*)", (DOCS / "getting-started.md").read_text(), re.M)
    assert "from Potter" in [home.run(*shlex.split(line)) for line in shown][-1]
