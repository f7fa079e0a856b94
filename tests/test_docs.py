import re
import shlex
import zipfile
from pathlib import Path

import openpyxl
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


def test_the_help_lists_every_command(empty_shop):
    listed = re.findall(r"^  ([a-z][\w-]*)  ", empty_shop.command("--help"), re.M)
    assert sorted(listed) == sorted(get_command(cli).commands)


def shown_in(page):
    """Each command in the page's code blocks."""
    lines = re.findall(r"^(?:\$ |docker compose exec -T web )?tminus (.*)", page.read_text(), re.M)
    return [shlex.split(re.sub(r" [<>] \S+$", "", line), comments=True) for line in lines]


def test_every_command_that_a_page_shows_is_understood():
    shown = [line for page in (ROOT / "README.md", *DOCS.glob("*.md")) for line in shown_in(page)]
    assert len(shown) > 15
    for line in shown:
        command = get_command(cli)
        while hasattr(command, "commands"):
            command = command.commands[line.pop(0)]
        command.make_context("tminus", line)


def test_the_commands_for_files_people_orders_and_the_shop_run_as_shown(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "products_export.csv").write_text("sku,title,price\nCUP,Cup,3\n")
    with zipfile.ZipFile("orders_export.zip", "w") as archive:
        archive.writestr("orders.csv", "date,sku,quantity,order_id,customer\n2027-11-01,MUG,2,1001,ann@example.com\n")
    for name, rows in {"suppliers": "supplier,lead_time_days Acme,4", "book": "SKU,EAST*,Page MUG,4.5,7"}.items():
        book = openpyxl.Workbook()
        for row in rows.split():
            book.active.append(row.split(","))
        book.save(f"{name}.xlsx")
    pages = ("files", "order-status", "people", "storefront")
    printed = "".join(shop.command(*line) for page in pages for line in shown_in(DOCS / f"{page}.md"))
    assert shop.price("CUP") == "3.00" and "2 × Mug" in printed and "sam@shop.example" in shop.command("people", "list")
