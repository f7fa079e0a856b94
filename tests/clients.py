"""The web app, and the ways in which tests reach it. Its fixtures are there for every test."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from processes import eventually

from tminus.db import credentials
from tminus.web.server import create_web, listen


@pytest.fixture(scope="session")
def web(server):
    return create_web(server)


def sign_in(web, shop):
    client = TestClient(web)
    client.get(f"/sign-in/{credentials.issue(shop.app.db, 'link', shop.who)}").raise_for_status()
    return client


@pytest.fixture
def browser(web, shop):
    return sign_in(web, shop)


@pytest.fixture
def api(web, shop):
    token = credentials.issue(shop.app.db, "token", shop.who)
    return TestClient(web, base_url="http://testserver/api", headers={"authorization": f"Bearer {token}"})


@contextmanager
def serving(app):
    """The web app on a real socket, with no worker."""
    socket = listen("127.0.0.1", 0)
    config = uvicorn.Config(create_web(app), log_config=None, lifespan="off", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[socket]])
    thread.start()
    try:
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{socket.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def site(server):
    with serving(server) as url:
        yield url


@contextmanager
def launched(*flags):
    with sync_playwright() as playwright:
        found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
        program = next(filter(None, found), playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("needs Chromium")
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program, args=list(flags))


@contextmanager
def new_page(chromium):
    """An error in one of its scripts fails the test."""
    with chromium.new_context() as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert errors == []


@pytest.fixture
def page():
    with launched() as chromium, new_page(chromium) as opened:
        yield opened


def fill(within, typed):
    for label, text in typed.items():
        within.get_by_label(label).first.fill(text)


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).click()
