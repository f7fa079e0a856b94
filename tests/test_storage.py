"""Artifacts in an S3-compatible store, against SeaweedFS."""

import os

import httpx
import pytest
from mailbox_server import free_port
from processes import eventually
from programs import running
from shop import Shop

from tminus.actions import documents, stores
from tminus.actions.checks import check
from tminus.app import open_app
from tminus.config import Config

KEYS = {"AWS_ACCESS_KEY_ID": "tminus", "AWS_SECRET_ACCESS_KEY": "only-for-tests", "AWS_REGION": "us-east-1"}


def seaweed(folder, s3_port):
    ports = {name: free_port() for name in ("master", "volume", "filer")} | {"s3": s3_port}
    arguments = [f"-{name}.port={port}" for name, port in ports.items()] + [
        f"-{name}.port.grpc={free_port()}" for name in ports
    ]
    local = (
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-s3.port.iceberg=0",
    )
    return ports["filer"], running(
        "seaweedfs",
        "weed",
        "server",
        f"-dir={folder}",
        "-s3",
        *local,
        *arguments,
        ready=f"http://127.0.0.1:{s3_port}",
        env=os.environ | KEYS,
        cwd=folder,
    )


@pytest.fixture
def in_s3(server, tmp_path, monkeypatch):
    port = free_port()
    for name, value in (KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}).items():
        monkeypatch.setenv(name, value)
    config = Config(home=tmp_path / "home", database_url=server.db.address(), artifacts_url="s3://shop/tminus")
    with open_app(config) as app:
        yield Shop.stocked(app, tmp_path), port


def test_artifacts_wait_out_a_dead_store_and_then_go_to_it(in_s3, tmp_path):
    shop, port = in_s3
    shop.add_event()
    shop.approve(shop.reach("purchase_order").id)
    _, table = shop.chain().steps[0].artifacts
    assert "s3://shop/tminus failed" in shop.status().failing[0].cause and "only-for-tests" not in str(shop.status())
    content = documents.read_artifact(shop.app, shop.id, table.id)[1]

    filer, started = seaweed(tmp_path, port)
    with started:
        httpx.post(f"http://127.0.0.1:{filer}/buckets/shop/", trust_env=False).raise_for_status()
        eventually(lambda: check(shop.app, shop.id, "store").failed is None)
        assert [stores.retry(shop.app, shop.who, each.id) for each in shop.status().failing] == [None, None]
        assert (
            httpx.get(f"http://127.0.0.1:{filer}/buckets/shop/tminus/{table.key}", trust_env=False).content == content
        )
        assert documents.read_artifact(shop.app, shop.id, table.id)[1] == content
    assert not (tmp_path / "home" / "artifacts").exists()
