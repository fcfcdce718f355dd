"""TLS, SASL, ACLs, passwords and Redis Cluster, on servers set up for each."""

import logging
import re
import subprocess
import time
import traceback
from base64 import urlsafe_b64encode
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import orjson
import pytest
from confluent_kafka.admin import (
    AclBinding,
    AdminClient,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from redis import Redis as RedisClient

from deploy.local import Kafka, Redis, Sentinel, free_port
from masterystream.core.errors import MasteryError
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.ops.doctor import examine_servers
from masterystream.service.settings import Settings
from tests.faults.servers import done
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
    modules = "org.apache.kafka.common.security"
    login = f'{modules}.plain.PlainLoginModule required user_app="{PASSWORD}";'
    scram = f"{modules}.scram.ScramLoginModule required;"
    bearer = f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="app";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ours.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": bearer,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:app;User:CN=ours",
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
        Kafka(properties, listeners=ports) as kafka,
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

        settings.plain = kafka.bootstrap
        yield settings


async def assert_it_runs(settings):
    """Through a restart, which fences the first worker. Gives `doctor`'s findings."""
    entries = answers(50)
    async with kafka_log(settings) as log, redis_table(settings) as table:
        live = Live(settings, log, table)
        for some in (entries[:25], entries[25:]):
            async with live.worker():
                await live.count(some)
        await live.expect_replay(entries)
    findings = [finding async for finding in examine_servers(settings)]
    assert [finding for finding in findings if finding.level == "problem"] == []
    return findings


@pytest.mark.parametrize("protocol", ["SASL_SSL", "SSL"])
async def test_the_app_runs_over_tls_with_credentials(secured, protocol, app_id, caplog):
    caplog.set_level(logging.INFO)
    settings = secured(protocol, app_id)
    findings = await assert_it_runs(settings)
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


async def test_sentinel_and_its_primary_each_take_tls_and_a_password_of_their_own(keys):
    port, sentinel_port = free_port(), free_port()
    files = {"cert": "ours.crt", "key": "ours.key", "ca-cert": "ours.crt"}
    tls = [
        "port 0",
        "tls-auth-clients no",
        *(f"tls-{kind}-file {keys / name}" for kind, name in files.items()),
    ]
    own = [*tls, f"tls-port {port}", f"requirepass {PASSWORD}"]
    watching = [f"tls-port {sentinel_port}", "tls-replication yes", f"sentinel auth-pass main {PASSWORD}"]
    with (
        Redis(*(word for line in own for word in f"--{line}".split()), port=port) as primary,
        Sentinel("main", primary, *tls, *watching, "requirepass hunter2-b", port=sentinel_port),
    ):
        url = (
            f"rediss+sentinel://:{quote(PASSWORD, safe='')}@127.0.0.1:{sentinel_port}/main/3"
            f"?ssl_ca_certs={keys}/ours.crt&sentinel_password=hunter2-b"
        )
        async with redis_table(Settings(redis=url)) as table:
            await table.wipe(0, None, b"1")
            assert [*await table.client.info("keyspace")] == ["db3"]
        with pytest.raises(MasteryError, match="Cannot use Redis") as failure:
            async with redis_table(Settings(redis=url + "-wrong")):
                pass
        assert "hunter2" not in "".join(traceback.format_exception(failure.value))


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
    problems = [text async for level, text in examine_servers(settings) if level == "problem"]
    assert len(problems) == 1
    assert "noeviction" in problems[0]


def unsigned_token(user):
    """What the broker's validator for development takes."""
    parts = [{"alg": "none"}, {"sub": user, "iat": int(time.time()), "exp": int(time.time()) + 3600}]
    return "".join(urlsafe_b64encode(orjson.dumps(part)).decode().rstrip("=") + "." for part in parts)


async def test_a_token_comes_from_a_command(secured, app_id, tmp_path):
    (file := tmp_path / "a token").write_text(unsigned_token("app") + "\n")

    def settings(command):
        login = {"kafka_username": None, "kafka_password": None, "kafka_sasl_mechanism": "OAUTHBEARER"}
        return secured("SASL_SSL", app_id, kafka_token_command=command, **login)

    await assert_it_runs(settings(f"cat '{file}'"))
    faults = {
        "sh -c 'echo hunter2; exit 3'": "exited with 3",
        "echo hunter2 2": "one token",
        "hunter2": "be run",
    }
    for command, reason in faults.items():
        with pytest.raises(MasteryError, match=f"TOKEN_COMMAND.*{reason}") as failure:
            async with kafka_log(settings(command)):
                pass
        assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def documented_acls(settings):
    """The rows of the manual's table."""
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    names = {"<app>": settings.app_id, "<answers>": settings.topics.answers}
    rows = re.findall(
        r"^\| (topic|group|transactional id) `(\S+?)(\*?)` \| ([\w, ]+) \|", manual, re.MULTILINE
    )
    assert len(rows) == 4
    for kind, name, is_prefix, operations in rows:
        for operation in operations.split(", "):
            yield AclBinding(
                kind.replace(" ", "_"),
                re.sub(r"<\w+>", lambda found: names[found[0]], name),
                "prefixed" if is_prefix else "literal",
                f"User:{settings.kafka_username}",
                "*",
                re.sub(r"\B(?=[A-Z])", "_", operation),
                "allow",
            )


@pytest.mark.parametrize("bits", [256, 512])
async def test_scram_and_the_documented_acls_suffice_for_another_teams_answers_topic(secured, app_id, bits):
    mechanism, topic = f"SCRAM-SHA-{bits}", f"platform.{app_id}"
    settings = secured(
        "SASL_SSL", app_id, kafka_sasl_mechanism=mechanism, kafka_username=app_id, answers_topic=topic
    )
    admin = AdminClient({"bootstrap.servers": secured.plain})
    how = ScramCredentialInfo(ScramMechanism[mechanism.replace("-", "_")], 4096)
    done(admin.alter_user_scram_credentials([UserScramCredentialUpsertion(app_id, how, PASSWORD.encode())]))
    done(admin.create_topics([NewTopic(topic, 2, 1)]))

    async def can_log_in():
        with suppress(MasteryError):
            async with kafka_log(settings):
                return True

    await until(can_log_in)
    async with kafka_log(settings) as log:
        with pytest.raises(MasteryError, match="Authorization"):
            await log.create(settings.topics.state, 1)
    done(admin.create_acls([*documented_acls(settings)]))
    findings = await assert_it_runs(settings)
    assert (("ok", f"{topic} has 2 partitions and safe settings.")) in findings
