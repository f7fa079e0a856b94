"""The assistant in the browser, the API and the terminal, and the store's tools over MCP."""

import json
import re
import threading

import anyio
import httpx
import pytest
from chatting import rows
from clients import serving
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from model_server import call
from playwright.sync_api import expect
from processes import COMMAND

from tminus.assistant.catalogue import OWN_TOOLS
from tminus.db import credentials
from tminus.web.prose import prose

COUNT = call("propose_stock_count", counts={"MUG": 5})


def test_the_chat_streams_shows_cards_takes_decisions_and_loads_nothing_that_the_model_names(shop, chat, page):
    elsewhere, halfway, asked_for = f"{chat.model.url}/leak", threading.Event(), []
    shop.load("sku,title\nMUG,<b>Mug</b>\n")
    lure = f"![x]({elsewhere}) [click]({elsewhere}) <img src={elsewhere}> <{elsewhere}>"
    chat.model.pause_before = {" Second": halfway}
    chat.model.answers += [[call("list_stockouts", before="2027-12-25"), COUNT], f"First. Second: {lure}"]
    with serving(shop.app) as url:
        page.on("request", lambda request: asked_for.append(request.url))
        page.goto(f"{url}/sign-in/{credentials.issue(shop.app.db, 'link', shop.who)}")
        page.get_by_role("link", name="Ask").click()
        page.get_by_label("Your question").fill("What runs out?")
        page.keyboard.press("Enter")
        expect(page.locator("#draft")).to_have_text("First.")
        expect(page.get_by_role("row", name="<b>Mug</b>")).to_contain_text("$5,400.00")
        page.get_by_label("Your question").fill("Half typed")
        halfway.set()
        expect(page.locator(".chat .answer")).to_contain_text("[click]")
        assert page.locator(".answer :is(a, img)").count() == 0
        expect(page.get_by_label("Your question")).to_have_value("Half typed")
        chat.model.answers += ["Counted."]
        page.get_by_role("button", name="Approve").click()
        expect(page.locator(".chat .answer").last).to_have_text("Counted.")
        expect(page.locator(".decision .tag")).to_have_text("approved")
    assert shop.product("MUG")["on_hand"] == "5"
    assert [each for each in asked_for if not each.startswith(url)] == []


@pytest.mark.parametrize(
    "lure",
    [
        "[a]: http://x.example\n\n![a] [a]",
        "<script>1</script>",
        "|a|\n|-:|\n|![](//x.example)|",
        '```"><img src=x>\n1\n```',
    ],
)
def test_no_markdown_makes_a_tag_that_loads_or_leads_anywhere(lure):
    assert not re.search(r"<(img|a|script)\b|style=", prose(lure))


def test_every_tools_card_can_be_drawn(shop, chat, browser):
    bare = [call(name) for name, tool in OWN_TOOLS.items() if not tool.schema["required"]]
    others = [call("get_product", sku="MUG"), call("search_tools", query="tags"), call("get_product", "[")]
    chat.ask("All", bare[:8], bare[8:16], bare[16:] + others, "Done.")
    shown = browser.get(f"/ask/{chat.id}").raise_for_status().text
    assert shown.count("<summary>") == len(bare) + 3 and "$20.00" in shown and "Fri 26 Nov 2027" in shown


def test_rejecting_in_the_chat_passes_the_reason_on_and_a_conversation_can_be_deleted(shop, chat, browser):
    (proposal,) = chat.ask("Count", [COUNT], "It waits.").proposals
    chat.model.answers += ["As you wish."]
    assert (
        "As you wish." in browser.post(f"/ask/{chat.id}/proposals/{proposal}/reject", data={"reason": "It is 50"}).text
    )
    assert "It is 50" in chat.last_heard() and f"/ask/{chat.id}" in browser.get("/ask").text
    assert f"/ask/{chat.id}" not in browser.post(f"/ask/{chat.id}/delete").text


def test_without_a_model_the_page_and_the_api_say_what_to_do(browser, api):
    assert "/setup#model" in browser.get("/ask").text
    refused = api.post("/ask", json={"text": "Hello"})
    assert refused.status_code == 422 and "Set-up" in refused.json()["detail"]


def test_the_api_holds_a_conversation(chat, api):
    chat.model.answers += ["One.", [COUNT], "Two."]
    first = api.post("/ask", json={"text": "First"}).json()
    second = api.post("/ask", json={"text": "Second", "conversation": first["conversation"]}).json()
    assert (first["answer"], second["answer"]) == ("One.", "Two.")
    assert second["proposals"] == [api.get("/inbox").json()[0]["id"]]
    assert [each["title"] for each in api.get("/conversations").json()] == ["First"]


@pytest.fixture
def terminal(new_home, shop):
    new_home.env["TMINUS_DATABASE_URL"] = shop.app.db.address()
    return new_home


def test_the_terminal_asks_and_an_approval_there_continues_the_conversation(shop, chat, terminal):
    with shop.write() as tx:
        tx.run("DELETE FROM services")
    terminal.env |= {"TMINUS_MODEL": "scripted", "OPENAI_BASE_URL": chat.model.url}
    chat.model.answers += [[COUNT], "It \x1b]8;;x\x07waits \x9b2J.", "Counted."]
    store = ("--store", shop.name)
    printed = terminal.run("ask", "Count", "the", "mugs", *store)
    (proposal,) = shop.inbox()
    assert f"tminus show {proposal.id}" in printed and printed.replace("\n", "").isprintable()
    terminal.run("approve", proposal.id, *store)
    failed = terminal.attempt("ask", "-c", "And now?", *store, "--json")
    assert failed.returncode == 1 and "Set-up" in failed.stderr
    assert "Counted.\n\n> And now?" in terminal.run("conversations", json.loads(failed.stdout)["conversation"], *store)


async def reads_and_proposes(streams):
    async with streams as (reading, writing, *_), ClientSession(reading, writing) as session:
        await session.initialize()
        listed = {tool.name: tool.annotations.readOnlyHint for tool in (await session.list_tools()).tools}
        assert (
            rows((await session.call_tool("search_products", {"search": "mug"})).structuredContent)[0]["on_hand"] == 230
        )
        wrong = await session.call_tool("get_product", {"sku": []})
        assert wrong.isError and "again" in wrong.content[0].text
        asked = await session.call_tool("propose_stock_count", {"counts": {"MUG": 5}})
        assert (await session.call_tool("approve", {"id": asked.structuredContent.get("proposal_id")})).isError
        return listed


def test_an_agent_on_stdio_reads_and_proposes(shop, terminal):
    server = StdioServerParameters(command=COMMAND[0], args=["mcp", "--store", shop.name], env=terminal.env)
    listed = anyio.run(reads_and_proposes, stdio_client(server))
    assert listed == {name: not name.startswith("propose_") for name in OWN_TOOLS}
    assert len(shop.inbox()) == 1 and shop.product("MUG")["on_hand"] == "230"
    assert re.fullmatch(r"an agent of .* \(MCP\)", shop.audit("proposed")[0].actor)


@pytest.mark.parametrize(("scope", "proposals"), [("read", 0), ("propose", 1)])
def test_an_agent_over_http_gets_what_its_token_allows_and_can_never_approve(shop, scope, proposals):
    headers = {"authorization": f"Bearer {credentials.issue(shop.app.db, 'token', shop.who.at_most(scope))}"}
    with serving(shop.app) as url:
        streams = streamable_http_client(f"{url}/mcp", http_client=httpx.AsyncClient(headers=headers, trust_env=False))
        assert all(anyio.run(reads_and_proposes, streams).values()) == (scope == "read")
        assert len(shop.inbox()) == proposals
        for each in shop.inbox():
            assert httpx.post(f"{url}/api/proposals/{each.id}/approve", headers=headers).status_code == 403


def test_a_token_that_could_approve_is_no_agents_token(api, browser):
    for client in (api, browser):
        refused = client.post(str(browser.base_url.join("/mcp")), json={})
        assert refused.status_code == 403 and "--scope propose" in refused.text
