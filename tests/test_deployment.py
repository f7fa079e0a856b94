"""docker-compose.yml, checked by Compose itself and run as plain processes."""

import io
import json
import re
import ssl
import zipfile

import httpx
import pytest
from processes import eventually
from shop import PRODUCTS, SUPPLIERS
from topology import Topology, checkout, compose_config, configure

from tminus.config import Config
from tminus.connectors import smtp


@pytest.fixture
def folder(tmp_path):
    return checkout(tmp_path)


def variables(folder):
    return dict(line.split("=", 1) for line in (folder / ".env").read_text().splitlines())


def test_nothing_starts_until_it_has_passwords_of_its_own_which_are_never_replaced(folder):
    assert "run deploy/configure.sh first" in compose_config(folder).stderr
    assert "is not a domain" in configure(folder, "shop.example; ls").stderr
    configure(folder, "https://shop.example/")
    first = variables(folder)
    assert "exists already" in configure(folder).stderr and variables(folder) == first
    assert first["TMINUS_PUBLIC_URL"] == "https://shop.example" and (folder / ".env").stat().st_mode & 0o077 == 0
    (folder / ".env").unlink()
    configure(folder)
    assert {name for name, _ in first.items() & variables(folder).items()} == {"WORKERS"}


@pytest.mark.parametrize(("domain", "open_ports"), [(["shop.example"], {80, 443}), ([], set())])
def test_only_the_proxy_faces_the_world_and_a_real_shops_mail_is_never_caught(folder, domain, open_ports):
    configure(folder, *domain)
    services = json.loads(compose_config(folder).stdout)["services"]
    ports = [port for each in services.values() for port in each.get("ports", ())]
    assert {port["target"] for port in ports if port.get("host_ip") != "127.0.0.1"} == open_ports
    assert ("TMINUS_SMTP_URL" in services["worker"]["environment"]) == (not domain)
    assert all(each["healthcheck"]["test"] and each["restart"] for each in services.values())


def test_mail_to_another_host_goes_without_tls_only_if_the_operator_says_so(mailbox, monkeypatch):
    monkeypatch.setattr(smtp, "_LOOPBACK", ())
    with pytest.raises(OSError, match="STARTTLS"), smtp.Connection(mailbox.url, Config(smtp_url=mailbox.url)):
        pass
    with smtp.Connection(url := f"{mailbox.url}?tls=no", Config(smtp_url=url)) as connection:
        assert connection.send("me@shop.example", "ann@example.com", b"Hello").status == "sent"


def test_from_nothing_to_signed_in_over_https_and_an_order_sent_by_a_worker(folder):
    configure(folder, "localhost")
    with (folder / ".env").open("a") as env:
        env.write("TMINUS_SMTP_URL=smtp://mail:1025?tls=no\n")
    with Topology(folder) as running:
        running.up()
        walk_through(running, variables(folder))


def walk_through(running, secrets):
    authority = running.folder / "proxy/.local/share/caddy/pki/authorities/local/root.crt"
    eventually(lambda: "certificate obtained" in running.logs("proxy"))
    site, link = re.search(r"Set up your store: (\S+)(/start/\S+)", running.logs("web")).groups()
    owner = httpx.Client(base_url=site, verify=ssl.create_default_context(cafile=authority), timeout=60)
    form = {"name": "Shop", "currency": "USD", "timezone": "UTC", "person": "Me", "email": "me@shop.example"}
    signed_in = owner.post(link, data=form | {"password": "four quite ordinary words"})
    assert "secure" in signed_in.headers["set-cookie"].lower() and "All is well" in owner.get("/status").text

    for name, content in {"products.csv": PRODUCTS, "suppliers.csv": SUPPLIERS}.items():
        (running.folder / name).write_text(content)
    running.execute("web", "tminus", "import", "products.csv", "suppliers.csv", cwd=running.folder, check=True)
    owner.patch("/api/settings", json={"mail_from": "hello@shop.example"}).raise_for_status()
    drafted = owner.post("/api/orders", json={"units": {"MUG": 12}}).raise_for_status().json()
    running.processes.pop("worker1").kill()
    owner.post(f"/api/proposals/{drafted['id']}/approve").raise_for_status()

    caught = f"http://127.0.0.1:{running.ports['8025']}/api/v1/search?query=to:potter"
    eventually(lambda: httpx.get(caught, auth=("tminus", secrets["MAIL_CATCHER_PASSWORD"])).json()["messages"])
    bucket = f"http://127.0.0.1:{running.ports['8333']}/tminus"
    assert [httpx.get(each).status_code for each in (caught, bucket)] == [401, 403]

    def metrics():
        return owner.get("/metrics", headers={"authorization": f"Bearer {secrets['TMINUS_METRICS_TOKEN']}"}).text

    eventually(lambda: 'tminus_work_due{work="artifacts"} 0' in metrics())
    backup = zipfile.ZipFile(io.BytesIO(running.execute("web", "tminus", "backup", "-", check=True).stdout))
    assert backup.read("artifacts/1").startswith(b"%PDF") and owner.get("/api/status").json()["failing"] == []
    logs = running.logs("web") + running.logs("worker2") + running.logs("proxy")
    assert '"route": "/start/{secret}"' in logs and not any(each in logs for each in secrets.values() if len(each) > 40)
