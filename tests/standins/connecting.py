"""Fixtures that join a connector to its stand-in. A test file imports them, and says which `name` it is about."""

from decimal import Decimal

import pytest

from standins import STANDINS, skip_waits
from tminus.connectors.network import Network
from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import Write
from tminus.domain.reconcile import Label


@pytest.fixture
def waits(monkeypatch):
    return skip_waits(monkeypatch)


@pytest.fixture
def currency():
    return "USD"


@pytest.fixture
def standin(name, shared, currency, waits):
    with STANDINS[name](shared, currency=currency) as started:
        yield started


@pytest.fixture
def connect(name, standin):
    opened = []

    def connect(**changed):
        opened.append(PLATFORMS[name](standin.values | changed, Network("127.0.0.1")))
        return opened[-1]

    yield connect
    for each in opened:
        each.close()


@pytest.fixture
def platform(connect):
    return connect()


def label(price, compare_at=None):
    return Label(price and Decimal(price), compare_at and Decimal(compare_at))


def by_sku(platform, since=None):
    return {variant.sku: variant for variant in platform.variants(since)}


def reprice(platform, sku, new, expected=None):
    variant = by_sku(platform)[sku]
    (written,) = platform.write_prices([Write(variant.id, expected or variant.label, new)])
    return written


def restock(platform, sku, expected, new, key="delivery 1"):
    (written,) = platform.write_stock([Write(by_sku(platform)[sku].id, expected, new)], key)
    return written
