import asyncio
import uuid

import pytest
from typer.testing import CliRunner

from deploy.local import Valkey
from masterystream.cli.main import app
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.backends.memory import MemoryLog, MemoryTable
from masterystream.service.settings import Settings
from tests.service.live import Live


@pytest.fixture
def app_id():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def real_settings(services, app_id):
    return Settings(
        kafka=services.kafka, redis=services.redis, app_id=app_id, partitions=3, http_port=0, learn=False
    )


@pytest.fixture(params=["memory", "kafka"])
def log_settings(request):
    return None if request.param == "memory" else request.getfixturevalue("real_settings")


@pytest.fixture
async def log(log_settings):
    if log_settings is None:
        yield MemoryLog()
    else:
        async with kafka_log(log_settings) as log:
            yield log


@pytest.fixture(scope="session")
def valkey():
    with Valkey() as server:
        yield server


@pytest.fixture(params=["memory", "redis", "valkey"])
def table_settings(request, app_id):
    if request.param == "valkey":
        return Settings(redis=request.getfixturevalue("valkey").url, app_id=app_id)
    return None if request.param == "memory" else request.getfixturevalue("real_settings")


@pytest.fixture
async def table(table_settings):
    if table_settings is None:
        yield MemoryTable()
    else:
        async with redis_table(table_settings) as table:
            yield table


@pytest.fixture
def memory(app_id):
    """Its addresses are never used."""
    return Live(Settings(app_id=app_id, partitions=3, http_port=0, learn=False), MemoryLog(), MemoryTable())


@pytest.fixture
async def real(real_settings):
    async with kafka_log(real_settings) as log, redis_table(real_settings) as table:
        yield Live(real_settings, log, table)


@pytest.fixture(params=["memory", "real"])
def live(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def environment(services, app_id):
    values = {
        "KAFKA": services.kafka,
        "REDIS": services.redis,
        "APP_ID": app_id,
        "PARTITIONS": "3",
        "HTTP_PORT": "0",
        "LEARN": "false",
    }
    return {f"MASTERYSTREAM_{name}": value for name, value in values.items()}


@pytest.fixture
def command(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def run(*arguments, status=0):
        result = await asyncio.to_thread(
            CliRunner().invoke, app, arguments, env=environment, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return run
