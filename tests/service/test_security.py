"""TLS, SASL, passwords and Redis Cluster, on servers set up for each."""

import logging
import subprocess
import traceback
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from redis import Redis as RedisClient

from deploy.local import Kafka, Redis, free_port
from masterystream.core.errors import MasteryError
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.ops.doctor import examine_servers
from masterystream.service.settings import Settings
from tests.service.live import Live, answers, until

PASSWORD = "hunter2/#@"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Two self-signed certificates for 127.0.0.1; the servers have and trust only "ours"."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("ours", "other"):
        request = f"-x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        files = f"-keyout {name}.key -out {name}.crt"
        subprocess.run(f"openssl req {request} {files}".split(), cwd=folder, check=True, capture_output=True)
    (folder / "both.pem").write_text((folder / "ours.key").read_text() + (folder / "ours.crt").read_text())
    return folder


@pytest.fixture(scope="module")
def secured(keys):
    """Settings for each of Kafka's secured listeners, with a Redis that has TLS and a password."""
    ports, redis_port = {"SASL_SSL": free_port(), "SSL": free_port()}, free_port()
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="{PASSWORD}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ours.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    tls = [
        "--tls-cert-file",
        f"{keys}/ours.crt",
        "--tls-key-file",
        f"{keys}/ours.key",
        "--tls-auth-clients",
        "no",
    ]
    with (
        Kafka(properties, listeners=ports),
        Redis("--port", "0", "--tls-port", str(redis_port), *tls, "--requirepass", PASSWORD, port=redis_port),
    ):

        def settings(protocol, app_id, redis_password=PASSWORD, redis_ca="ours", **changes):
            redis = f"rediss://:{quote(redis_password, safe='')}@127.0.0.1:{redis_port}"
            identity = {
                "SASL_SSL": {"kafka_username": "app", "kafka_password": PASSWORD},
                "SSL": {"kafka_cert_file": keys / "ours.crt", "kafka_key_file": keys / "ours.key"},
            }
            return Settings(
                app_id=app_id,
                partitions=2,
                http_port=0,
                kafka=f"127.0.0.1:{ports[protocol]}",
                kafka_security_protocol=protocol,
                redis=f"{redis}?ssl_ca_certs={keys}/{redis_ca}.crt",
                **{"kafka_ca_file": keys / "ours.crt", **identity[protocol], **changes},
            )

        yield settings


@pytest.mark.parametrize("protocol", ["SASL_SSL", "SSL"])
async def test_the_app_runs_over_tls_with_credentials(secured, protocol, app_id, caplog):
    caplog.set_level(logging.INFO)
    settings, entries = secured(protocol, app_id), answers(50)
    async with kafka_log(settings) as log, redis_table(settings) as table:
        live = Live(settings, log, table)
        async with live.worker():
            await live.count(entries)
            await live.expect_replay(entries)
    findings = [finding async for finding in examine_servers(settings, None)]
    assert "problem" not in {finding.level for finding in findings}
    assert "hunter2" not in f"{caplog.text} {findings} {settings!r}"


async def test_wrong_credentials_and_unknown_certificates_fail_without_quoting_a_secret(
    secured, keys, caplog
):
    caplog.set_level(logging.INFO)
    attempts = [
        (
            kafka_log,
            secured("SASL_SSL", "app", kafka_password="hunter2-wrong"),
            "Invalid username or password",
        ),
        (
            kafka_log,
            secured("SASL_SSL", "app", kafka_ca_file=keys / "other.crt"),
            "CERTIFICATE_VERIFY_FAILED",
        ),
        (kafka_log, secured("SSL", "app", kafka_cert_file=None, kafka_key_file=None), "Kafka at"),
        (kafka_log, secured("SSL", "app", kafka_key_file=keys / "other.key"), "PEM"),
        (redis_table, secured("SSL", "app", redis_password="hunter2-wrong"), "password"),
        (redis_table, secured("SSL", "app", redis_ca="other"), "CERTIFICATE_VERIFY_FAILED"),
    ]
    for connect, settings, reason in attempts:
        with pytest.raises(MasteryError, match=reason) as failure:
            async with connect(settings):
                pass
        assert "hunter2" not in "".join(traceback.format_exception(failure.value)) + caplog.text


@pytest.fixture
async def cluster():
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        arguments = ["--cluster-enabled", "yes", "--requirepass", "hunter2", "--cluster-port"]
        nodes = [stack.enter_context(Redis(*arguments, str(bus))) for bus in buses]
        clients = [
            stack.enter_context(RedisClient("127.0.0.1", node.port, password="hunter2")) for node in nodes
        ]
        for client, slots in zip(clients, [(0, 5460), (5461, 10922), (10923, 16383)], strict=True):
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])

        async def formed():
            return all(client.cluster("INFO")["cluster_state"] == "ok" for client in clients)

        await until(formed)
        yield f"redis://:hunter2@127.0.0.1:{nodes[0].port}", clients


async def test_a_three_node_cluster_holds_the_tables_and_a_flushed_node_is_rebuilt(cluster, memory):
    url, nodes = cluster
    settings, entries = Settings(redis=url, partitions=12, http_port=0), answers(12_000, students=6000)
    async with redis_table(settings) as table:
        live = Live(settings, memory.log, table)
        async with live.worker(cache_mb=0):
            await live.count(entries[:6000])
            assert all(node.dbsize() for node in nodes)
            nodes[1].flushall()
            nodes[1].script_flush()
            await live.count(entries[6000:])
            await live.expect_replay(entries)
            assert await live.store.courses() == {"maths": len({entry.student_id for entry in entries})}


async def test_doctor_finds_an_evicting_node(cluster, real_settings):
    url, nodes = cluster
    nodes[2].config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    settings = Settings(kafka=real_settings.kafka, redis=url, app_id=real_settings.app_id)
    problems = [text async for level, text in examine_servers(settings, None) if level == "problem"]
    assert len(problems) == 1
    assert "noeviction" in problems[0]
