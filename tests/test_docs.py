"""The docs are held to the code: each command in a code block is run, and each that is only named must exist."""

# ruff: noqa: F811
import re
import shlex
import zipfile
from pathlib import Path

import openpyxl
import pytest
from outside_server import KEY, OutsideServer
from programs import RESEND_VERSION
from shop import Shop, write_files
from terminal import Terminal
from test_backups import empty_database  # noqa: F401
from test_outside_resend import mock, resend  # noqa: F401
from typer.main import get_command

from tminus.app import open_app
from tminus.cli.main import cli
from tminus.config import Config
from tminus.domain.settings import StoreSettings
from tminus.domain.shopping.rules import ShopRules
from tminus.web.setting_fields import setting_field

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *DOCS.glob("*.md")]
RUN_BELOW = {"getting-started", "files", "order-status", "people", "storefront", "outside-tools", "traces", "deploying"}


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [" ".join((*path, name))]


def shown_in(name):
    """Each command in the page's code blocks, as words."""
    text = next(page for page in PAGES if page.stem == name).read_text()
    lines = re.findall(r"^ *(?:\$ |.*docker compose exec -T web )?tminus (.*)", text, re.M)
    return [shlex.split(re.sub(r" [<>] .*", "", line), comments=True) for line in lines]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_command_setting_rule_and_variable_is_documented():
    reference, running, shop = ((DOCS / f"{name}.md").read_text() for name in ("reference", "running", "storefront"))
    assert [name for name in commands(get_command(cli)) if not re.search(rf"`{name}[ `]", reference)] == []
    assert [name for name in Config.model_fields if f"`TMINUS_{name.upper()}`" not in running] == []
    assert [name for name in ShopRules.model_fields if f"`{name}`" not in shop] == []
    defaults = dict(re.findall(r"^\| `(\w+)` \| *(.*?) *\|", reference.partition("## Settings")[2], re.M))
    assert defaults == {name: setting_field(StoreSettings(), name).value for name in StoreSettings.model_fields}


def test_every_link_leads_to_a_page_and_its_heading():
    for page in PAGES:
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles], page.name


def test_every_command_and_option_that_a_page_or_a_message_names_exists():
    texts = (file.read_text() for file in (*PAGES, *ROOT.glob("tminus/**/*.py"), *ROOT.glob("tminus/**/*.html")))
    named = {line for text in texts for line in re.findall(r"(?:`|<code>)tminus ([a-z][^`<\n]*)", text)}
    table = (DOCS / "reference.md").read_text().partition("## Commands\n")[2].partition("## The API")[0]
    named |= {line for cell in re.findall(r"^\| (.*?) \| ", table, re.M) for line in re.findall(r"`(.*?)`", cell)}
    root = get_command(cli)
    for line in named:
        command, words = root, line.split()
        while hasattr(command, "commands") and words:
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {name for each in (*command.params, *root.params) for name in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", line)) <= options, line
    assert len(named) > 100


def test_the_help_lists_every_command(empty_shop):
    listed = re.findall(r"^  ([a-z][\w-]*)  ", empty_shop.command("--help"), re.M)
    assert sorted(listed) == sorted(get_command(cli).commands)


def test_no_other_page_shows_a_command():
    assert {page.stem for page in PAGES if shown_in(page.stem)} == RUN_BELOW


def test_the_rehearsal_in_getting_started_reaches_a_decision(terminal, tmp_path):
    write_files(tmp_path, "2027-08-01", "2027-12-31")
    assert "from Potter" in [terminal.run(*line) for line in shown_in("getting-started")][-1]


def test_the_commands_for_files_people_orders_and_the_shop_run_as_shown(shop, tmp_path):
    (tmp_path / "products_export.csv").write_text("sku,title,price\nCUP,Cup,3\n")
    with zipfile.ZipFile("orders_export.zip", "w") as archive:
        archive.writestr("orders.csv", "date,sku,quantity,order_id,customer\n2027-11-01,MUG,2,1001,ann@example.com\n")
    for name, rows in {"suppliers": "supplier,lead_time_days Acme,4", "book": "SKU,EAST*,Page MUG,4.5,7"}.items():
        book = openpyxl.Workbook()
        for row in rows.split():
            book.active.append(row.split(","))
        book.save(f"{name}.xlsx")
    pages = ("files", "order-status", "people", "storefront")
    printed = "".join(shop.command(*line) for page in pages for line in shown_in(page))
    assert shop.price("CUP") == "3.00" and "2 × Mug" in printed and "sam@shop.example" in shop.command("people", "list")


def test_the_commands_for_outside_tools_run_as_shown(live, resend, mock):
    """Only the servers' addresses are changed, and the package is the one that is installed already."""
    with OutsideServer() as parcels:
        ours = {
            "https://mcp.example.com/mcp": parcels.url,
            f"-- npx -y resend-mcp@{RESEND_VERSION}": shlex.join(
                ["--env", f"RESEND_BASE_URL={mock.url}", "--", *resend]
            ),
        }
        lines = "\n".join(shlex.join(line) for line in shown_in("outside-tools"))
        for shown, stand_in in ours.items():
            assert shown in lines
            lines = lines.replace(shown, stand_in)
        printed = [live.command(*shlex.split(line), typed=KEY) for line in lines.splitlines()]
    assert "Added parcels" in printed[0] and "shop.example" in printed[-1]


def test_the_commands_for_evals_run_as_shown(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("TMINUS_HOME", str(tmp_path / "home"))
    shop.add_event()
    shop.reject(run := shop.reach("purchase_order").id, "Too many")
    ran = [shop.terminal.attempt(*(run if word == "RUN" else word for word in line)) for line in shown_in("traces")]
    labelled, offered, added, *replayed, compared = (each.stdout for each in ran)
    assert "labelled wrong" in labelled and run in offered and "fails for as long as" in added
    assert [each.returncode for each in ran] == [0, 0, 0, 1, 1, 0]
    assert all("is kept as" in each for each in replayed) and "0 broke and 0 fixed" in compared


def test_a_backup_is_made_and_restored_as_shown_by_file_and_by_pipe(app, empty_database, tmp_path):
    shop = Shop.stocked(app, tmp_path)
    to_file, to_pipe, from_file, from_pipe = shown_in("deploying")
    Terminal(app).run(*to_file)
    piped = Terminal(app).attempt(*to_pipe).stdout_bytes
    for line, typed in ((from_file, None), (from_pipe, piped)):
        with open_app(Config(home=tmp_path / "new", database_url=empty_database())) as new:
            Terminal(new).run(*line, typed=typed)
            assert Terminal(new).export("products") == shop.export("products")
