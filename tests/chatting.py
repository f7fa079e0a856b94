"""A shop whose model is scripted, and its tools called as an agent calls them."""

import json

from tminus.actions import assistant
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.tool import Call
from tminus.assistant.toolbox import call_tool
from tminus.db import services


def use(shop, tool, /, **arguments):
    result = call_tool(OWN_TOOLS, Call(shop.app, shop.id, "An agent"), tool, arguments)
    assert "failed" not in result.get("error", "")
    return result


def rows(result):
    assert "error" not in result, result
    return [dict(zip(result["columns"], row, strict=True)) for row in result.get("rows", ())]


def results_in(request):
    return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]


class Chat:
    def __init__(self, shop, model):
        self.shop, self.model, self.id = shop, model, None
        with shop.write() as tx:
            services.save(tx, "model", model.name, {"model": model.name, "url": model.url, "key": "sk-secret"})

    def ask(self, text, *answers):
        self.model.answers += answers
        reply = assistant.ask(self.shop.app, self.shop.who, text, self.id)
        self.id = reply.conversation
        return reply

    def entries(self, kind=None):
        with self.shop.read() as tx:
            return [
                each
                for each in assistant.read_conversation(tx, self.shop.who, self.id).entries
                if kind in (None, each.kind)
            ]

    def shown(self):
        return [self.shop.show(each.proposal_id) for each in self.entries("proposal")]

    def last_heard(self):
        return self.model.requests[-1]["messages"][-1]["content"]
