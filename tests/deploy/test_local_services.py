import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import redis

from deploy.local import Redis, ServerError

SERVICES = [sys.executable, Path(__file__).parents[2] / "deploy/local/services", "--"]

USE_BOTH = """
import os, sys, redis, confluent_kafka.admin as kafka
assert redis.from_url(os.environ["MASTERYSTREAM_REDIS"]).ping()
admin = kafka.AdminClient({"bootstrap.servers": os.environ["MASTERYSTREAM_KAFKA"]})
admin.create_topics([kafka.NewTopic("a")])["a"].result()
print("ready", flush=True)
sys.stdin.read()
sys.exit(3)
"""


@pytest.mark.parametrize(("ending", "status"), [(None, 3), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_the_servers_work_and_then_go_however_the_command_ends(tmp_path, ending, status):
    command, pipe = [*SERVICES, sys.executable, "-c", USE_BOTH], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as run:
        assert run.stdout.readline() == b"ready\n"
        children = psutil.Process(run.pid).children()
        assert "java" in [child.name() for child in children]
        if ending:
            run.send_signal(ending)
            run.wait()
    assert run.returncode == status
    _, left = psutil.wait_procs(children, timeout=5)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(tmp_path.glob("masterystream-*")) == []


def test_a_killed_server_comes_back_on_its_port_with_its_data():
    with Redis() as server, redis.from_url(server.url) as client:
        client.set("saved", 1)
        client.save()
        client.set("lost", 1)
        server.restart()
        assert client.keys() == [b"saved"]


def test_a_server_that_cannot_start_shows_its_log():
    server = Redis("--no-such-option", "1")
    with pytest.raises(ServerError, match="no-such-option"), server:
        pass
    assert not server.folder.exists()


def test_a_missing_program_is_named(tmp_path):
    done = subprocess.run([*SERVICES, "true"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("services: Install Redis")


def install(folder, *tools, manager):
    """Run the installer where nothing is installed, with a package manager that echoes its arguments."""
    for name in ("bash", "env", "grep"):
        (folder / name).symlink_to(shutil.which(name))
    for name, body in {manager: 'echo "asked: $*" >&2', "sudo": 'exec "$@"', "mvn": ""}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    script = Path(__file__).parents[2] / "deploy/local/install"
    return subprocess.run([script, *tools], env={"PATH": str(folder)}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("manager", "packages"), [("apt-get", "redis-server default-jre-headless"), ("brew", "redis temurin")]
)
def test_only_missing_tools_are_installed_and_that_is_said_first(tmp_path, manager, packages):
    done = install(tmp_path, "redis", "maven", "java", manager=manager)
    *_, said, asked = done.stderr.splitlines()
    assert done.returncode == 0
    assert said.startswith("Missing: redis java. Running: ") and said.endswith(packages)
    assert asked.startswith("asked: install") and asked.endswith(packages)


def test_with_another_package_manager_the_missing_tools_are_named(tmp_path):
    done = install(tmp_path, "redis", "maven", manager="dnf")
    assert done.returncode == 1
    assert done.stderr.endswith("with your package manager: redis\n")
