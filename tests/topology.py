"""docker-compose.yml as plain processes: its own commands, variables and health checks, on loopback.

Only host names, ports and folders are changed, and programs from conda-forge stand in for the images.
"""

import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

from mailbox_server import free_port
from platformdirs import user_cache_path
from processes import eventually

from tminus.db import binaries

ROOT = Path(__file__).parents[1]
_PORTS = r"(?:(?<=[:= ])|^)(5432|8333|1025|8025|8714|443|80)\b"
_ENTRY_POINTS = {"storage": ["weed"], "mail": ["mailpit"]}


def installed(package):
    return binaries.install(package, user_cache_path("tminus") / package)


def checkout(folder):
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    return folder


def configure(folder, *domain):
    return subprocess.run(["sh", folder / "deploy/configure.sh", *domain], capture_output=True, text=True)


def compose_config(folder):
    command = [installed("docker-compose") / "docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


class Topology:
    def __init__(self, folder, postgres=None):
        self.folder, self.ports, self.processes = folder, defaultdict(free_port), {}
        self.services = json.loads(compose_config(folder).stdout)["services"]
        self._nobody = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        self._postgres = postgres or binaries.find(binaries.installed(), None, self._nobody)
        programs = [Path(sys.executable).parent, self._postgres, *map(installed, ("seaweedfs", "mailpit", "caddy"))]
        self._path = os.pathsep.join([*map(str, programs), os.defpath])

    def __enter__(self):
        self._database = Path(tempfile.mkdtemp())
        return self

    def __exit__(self, *_):
        for name, process in reversed(self.processes.items()):
            process.send_signal({"postgres": signal.SIGINT, "storage": signal.SIGKILL}.get(name, signal.SIGTERM))
            process.wait(60)
        shutil.rmtree(self._database)

    def local(self, text, name):
        text = re.sub(r"\b(postgres|storage|mail|web)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(_PORTS, lambda port: str(self.ports[port[0]]), text)
        text = text.replace("https://localhost", f"https://localhost:{self.ports['443']}")
        return text.replace("/data", f"{self.folder}/{name}").replace("/etc/caddy", f"{self.folder}/{name}")

    def environment(self, name):
        home, given = self.folder / name, self.services[name.rstrip("0123456789")].get("environment", {})
        base = {"PATH": self._path, "PYTHONPATH": str(ROOT), "HOME": str(home), "TMINUS_HOME": str(home)}
        return base | {key: self.local(value, name) for key, value in given.items()}

    def execute(self, name, *command, **options):
        """As `docker compose exec`."""
        return subprocess.run(command, env=self.environment(name), capture_output=True, **options)

    def logs(self, name):
        return (self.folder / f"{name}.log").read_text()

    def up(self):
        order = TopologicalSorter({name: each.get("depends_on", {}) for name, each in self.services.items()})
        for service in order.static_order():
            replicas = self.services[service].get("deploy", {}).get("replicas")
            for name in [f"{service}{number + 1}" for number in range(replicas)] if replicas else [service]:
                self._start(name, self.services[service])
        for name in self.processes:
            eventually(lambda name=name: self.is_healthy(name))

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.logs(name)
        form, *test = self.services[name.rstrip("0123456789")]["healthcheck"]["test"]
        test = [self.local(part, name).replace("/mailpit", "mailpit") for part in test]
        if test[0] in ("wget", "nc"):
            # These come with their images, and may not be on this machine.
            port = re.search(r"\d{4,5}", test[-1])[0]
            probe = f"import urllib.request as web; web.urlopen('{test[-1]}')" if test[0] == "wget" else None
            test = ["python", "-c", probe or f"import socket; socket.create_connection(('127.0.0.1', {port}))"]
        return self.execute(name, *(["sh", "-c"] if form == "CMD-SHELL" else []), *test).returncode == 0

    def _start(self, name, service):
        for needed in service.get("depends_on", {}):
            eventually(lambda needed=needed: self.is_healthy(needed))
        (self.folder / name).mkdir(exist_ok=True)
        command = [*_ENTRY_POINTS.get(name, []), *(self.local(part, name) for part in service.get("command") or [])]
        options = {"env": self.environment(name), "cwd": self.folder / name}
        if name == "postgres":
            options |= {"user": self._nobody, "cwd": "/"}
            command += self._create_database(options)
        elif name == "storage":
            command += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
            command += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
        elif name == "proxy":
            rules = self.local((self.folder / "deploy/Caddyfile").read_text(), name)
            (self.folder / name / "Caddyfile").write_text(rules.replace("{", "{\ndefault_bind 127.0.0.1", 1))
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)

    def _create_database(self, options):
        """What the image's entry point does."""
        user, data = options["env"]["POSTGRES_USER"], self._database / "data"
        (password := self._database / "password").write_text(options["env"]["POSTGRES_PASSWORD"])
        if self._nobody:
            os.chown(self._database, self._nobody, -1)
        for command, typed in (
            (["initdb", f"-D{data}", f"-U{user}", f"--pwfile={password}", "-Ascram-sha-256", "-EUTF8", "-N"], ""),
            (["postgres", "--single", f"-D{data}", "postgres"], f"CREATE DATABASE {user}"),
        ):
            subprocess.run(command, input=typed.encode(), check=True, capture_output=True, **options)
        return [f"-D{data}", "-k", "", "-h", "127.0.0.1"]
