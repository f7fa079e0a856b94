"""The web app, and the ways in which tests reach it. Its fixtures are there for every test."""

import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from tminus.db import credentials
from tminus.web.server import create_web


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


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
        program = next(filter(None, found), playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("needs Chromium")
        opened, errors = playwright.chromium.launch(executable_path=program).new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=30_000)
        yield opened
        assert errors == []


def fill(within, typed):
    for label, text in typed.items():
        within.get_by_label(label).first.fill(text)


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).click()
