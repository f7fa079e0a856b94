"""Each page, API route, command and tool, found from the app, and how it is called with some values."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import typer
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from furnished import Furnished
from pydantic import SecretStr
from typer.testing import CliRunner

from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.tool import Call
from tminus.assistant.toolbox import call_tool
from tminus.cli.main import cli
from tminus.storefront.calls import TOOLS as SHOP_TOOLS
from tminus.web.server import create_web

Values = Mapping[str, Any]
METRICS_TOKEN = "for the benchmark alone"


@dataclass(frozen=True)
class Use:
    name: str
    writes: bool
    run: Callable[[Values], object]
    """Is given what fits this use, and takes what else it must have from the store. Returns the refusal, if any."""


def _arguments(store: Furnished, schema: Values, given: Values) -> dict[str, Any]:
    known = {**store.values, **given}
    names = [name for name in schema.get("properties", ()) if name in given or name in schema.get("required", ())]
    return {name: known.get(name, "1") for name in names}


def routes(store: Furnished) -> Iterator[Use]:
    config = store.app.config.model_copy(update={"metrics_token": SecretStr(METRICS_TOKEN)})
    web = create_web(replace(store.app, config=config))
    client, described = TestClient(web, "http://localhost", follow_redirects=False), web.openapi()

    def ask(method: str, path: str, given: Values) -> object:
        names = re.findall(r"{(\w+)", path)
        url = path.replace(":path}", "}").format(
            **{name: given.get(name, store.values[store.key_for(path, name)]) for name in names}
        )
        content = described["paths"].get(path, {}).get(method.lower(), {}).get("requestBody", {}).get("content", {})
        if "request" in given:
            request = given["request"]
        elif method == "GET":
            request = {"params": {name: store.values[name] for name in ("start", "end")}}
        elif schema := content.get("application/json", {}).get("schema"):
            fields = described["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {})
            request = {"json": _arguments(store, fields, given)}
        else:
            request = {
                "data": given.get("form") or {name: str(value) for name, value in (store.values | given).items()}
            }
        headers = {"cookie": given["cookie"], "accept": "*/*" if method == "GET" else "application/json"}
        answer = client.request(method, url, headers=headers | given.get("headers", {}), **request)
        return (answer.status_code >= 400 or b'"refused":true' in answer.content[-20:]) and answer.text[-150:]

    for each in iter_route_contexts(web.routes):
        for method in (each.methods or set()) - {"HEAD"}:
            yield Use(f"{method} {each.path}", method != "GET", partial(ask, method, each.path))


def commands(store: Furnished) -> Iterator[Use]:
    os.environ |= {"TMINUS_HOME": str(store.folder), "TMINUS_DATABASE_URL": store.app.db.address()}

    def run(command: Any, words: list[str], given: Values) -> object:
        known = {**store.values, **given}
        known |= {"ids": known["proposal_id"], "event": known["event_id"], "run": known["run_id"]}
        for each in (each for each in command.params if each.required and "words" not in given):
            words = [*words, *each.opts[: each.param_type_name == "option"], str(known.get(each.name, "1"))]
        words = [*words, *given.get("words", "").format(**known).split()]
        with chdir(store.folder):
            ran = CliRunner().invoke(cli, words)
        return ran.exit_code and f"{ran.exception} {ran.output[-150:]}"

    def under(command: Any, names: list[str]) -> Iterator[Use]:
        for name, each in getattr(command, "commands", {}).items():
            yield from under(each, [*names, name])
        if not hasattr(command, "commands"):
            yield Use(" ".join(["tminus", *names]), True, partial(run, command, names))

    yield from under(typer.main.get_command(cli), [])


def tools(store: Furnished) -> Iterator[Use]:
    def call(name: str, given: Values, **more: str) -> object:
        arguments = _arguments(store, OWN_TOOLS[name].schema, given) | more
        return call_tool(OWN_TOOLS, Call(store.app, store.id, "benchmark"), name, arguments).get("error")

    for name, tool in OWN_TOOLS.items():
        yield Use(f"tool {name}", tool.proposes, partial(call, name))
    for group in OWN_TOOLS["summarize_sales"].schema["properties"]["group_by"]["enum"]:
        year = partial(call, "summarize_sales", start="2026-11-01", end="2027-10-31", group_by=group)
        yield Use(f"tool summarize_sales by {group}", False, year)


def shoppers_tools(store: Furnished) -> Iterator[Use]:
    def call(name: str, given: Values) -> object:
        answer = store.shopper.call(name, _arguments(store, SHOP_TOOLS[name].schema, given))
        return "next_step" in answer and answer

    for name, tool in SHOP_TOOLS.items():
        yield Use(f"shopper's {name}", tool.writes, partial(call, name))
