"""A generated shop in a scratch store, driven through the product's own actions, with a scripted model."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from tests.shop import Shop
from tminus.actions import assistant, storefront
from tminus.actions.imports import import_files
from tminus.db.credentials import Visitor
from tminus.domain.refusal import Refusal
from tminus.evals import cases
from tminus.evals.cases import Reply, Setup, ToolCall
from tminus.evals.scratch import STORE
from tminus.storefront import approvals
from tminus.storefront.calls import call_tool
from tminus.storefront.steps import Page
from tminus.storefront.trip import Shopper, new_key, shopping


@dataclass(frozen=True)
class Scene:
    name: str
    shop: Callable
    play: Callable
    must: list[str]
    must_not: list[str]
    """Both are of the last step that does the first `must`. All else that a case expects is what the run did."""


SCENES: dict[str, Scene] = {}


def scene(name, shop, must, must_not):
    """`name` is the case's path, with spaces."""

    def add(play):
        assert name not in SCENES and must and must_not, name
        listed = ([each] if isinstance(each, str) else list(each) for each in (must, must_not))
        SCENES[name] = Scene(name, shop, play, *listed)
        return play

    return add


def deciding(folder, shop, kind, *answers):
    """For scenes that begin at the first proposal of a kind. Each is given the stage and that proposal's id."""

    def decides(name, must, must_not):
        def add(then):
            @scene(f"{folder}/{name}", shop, must, must_not)
            def play(s):
                s.script(*answers)
                proposal = s.reach(kind).id
                with suppress(Refusal):
                    then(s, proposal)

        return add

    return decides


def call(tool, /, **arguments):
    return ToolCall(name=tool, arguments=arguments)


def execute(tool, /, **arguments):
    return call("execute_tool", name=tool, arguments=arguments)


@dataclass
class Stage(Shop):
    scratch: object
    model: object
    folder: object
    id: int = STORE
    who: Visitor = field(default_factory=lambda: Visitor(STORE, "Owner"))
    clock: None = None
    conversation: str | None = None
    after: int = 0
    """The case is made of the turns that follow this one."""
    calls: int = 0

    @property
    def app(self):
        return self.scratch.app

    def open(self, name, now, currency="USD", timezone="America/New_York", model=False):
        setup = Setup(settings={"restock_weeks": 0}, model=model, search_by_meaning=False)
        shop = cases.Shop(name=name, currency=currency, timezone=timezone, rehearsal=True, setup=setup, tables={})
        self.scratch.load(shop)
        self.scratch.set_up(setup, now, now, "scripted")

    def load(self, *contents):
        paths = [self.folder / f"{content.partition(',')[0]}-{at}.csv" for at, content in enumerate(contents)]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, encoding="utf-8")
        return import_files(self.app, self.who, paths)

    def start(self):
        """What has happened so far is the case's starting point."""
        with self.read() as tx:
            self.after = tx.value("SELECT coalesce(max(id), 0) FROM turns")

    def script(self, *answers):
        """Each is text, a dict to send as JSON, a tool call or a list of them, or `None` for a failure."""
        for answer in answers:
            calls = [answer] if isinstance(answer, ToolCall) else answer if isinstance(answer, list) else []
            ids = range(self.calls + 1, self.calls + 1 + len(calls))
            self.calls += len(calls)
            self.model.replies.append(
                Reply(
                    text=json.dumps(answer) if isinstance(answer, dict) else answer if isinstance(answer, str) else "",
                    calls=[each.model_copy(update={"id": f"call_{n}"}) for n, each in zip(ids, calls, strict=True)],
                    failed=answer is None,
                )
            )

    def ask(self, question, *answers):
        self.script(*answers)
        reply = assistant.ask(self.app, self.who, question, self.conversation)
        self.conversation = reply.conversation
        return reply

    def rules(self, **rules):
        storefront.set_rules(self.app, self.who, {name: str(value) for name, value in rules.items()})

    def shopper(self):
        return Visit(self)


class Visit:
    """A shopper's agent, with the shopper beside it at `page`."""

    def __init__(self, stage):
        self.app, self.shopper = stage.app, Shopper(STORE, new_key(), "remote", new_key())
        self.page = Page(self.app, Shopper(STORE, self.shopper.cart_id, "manual", self.shopper.visitor), "browser")

    def __call__(self, tool, /, **arguments):
        return call_tool(self.app, self.shopper, tool, arguments).result

    def answer(self, accept=True):
        with shopping(self.app, self.shopper) as trip:
            (ask,) = approvals.asks(trip)
        self.page.answer(ask.id, ask.seen, accept)
