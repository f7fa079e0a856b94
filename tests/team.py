"""A store's people, each with a browser of their own. A test file imports the fixtures."""

import socket
import uuid
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher

from tminus.actions import accounts, passwords, people
from tminus.db import credentials
from tminus.web.access import SESSION_COOKIE
from tminus.web.server import create_web

PASSWORD = "three blue mugs"
JSON = {"accept": "application/json"}


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_argon2", PasswordHash([Argon2Hasher(time_cost=1, memory_cost=8, parallelism=1)]))


@pytest.fixture
def offline(monkeypatch):
    """Whatever address a request holds, it leads nowhere."""

    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)


_webs = {}


def _web(app):
    """One for each app, which it keeps alive, so that no id is used twice."""
    if id(app) not in _webs:
        _webs[id(app)] = create_web(app)
    return _webs[id(app)]


def browser(app, place=None, **options):
    """Each comes from a place of its own, so that one test's wrong passwords do not count against another's."""
    return TestClient(_web(app), client=(place or uuid.uuid4().hex, 1), **options)


def new_address(name):
    return f"{name.lower()}-{uuid.uuid4().hex[:8]}@shop.example"


class Person:
    def __init__(self, shop, name, role, limit="", email=None):
        self.shop, self.app, self.email = shop, shop.app, email or new_address(name)
        link = people.invite(shop.app, shop.who, "", self.email, role, str(limit), name).link
        session = accounts.join(shop.app, link.rpartition("/")[2], "", PASSWORD, self.email)
        self.who = credentials.holder(shop.app.db, "session", session)
        self.browser = browser(shop.app)
        self.browser.cookies.set(SESSION_COOKIE, session, "testserver.local")

    def post(self, path, **fields):
        return self.browser.post(path, data=fields, headers=JSON)

    def approve(self, proposal_id):
        return self.post(f"/proposals/{proposal_id}/approve")

    def api(self, scope):
        return with_token(self.app, credentials.issue(self.app.db, "token", replace(self.who, right=scope)))


def with_token(app, token):
    return browser(app, headers={"authorization": f"Bearer {token}"})


def sign_in(client, email, password=PASSWORD, **more):
    return client.post("/sign-in", data={"email": email, "password": password, **more}, headers=JSON)


def refusal(response):
    return response.status_code, response.json()["detail"]
