"""Who may ask. Every request here goes to the test's own server on loopback."""

import asyncio
import json
import os
import re
import sys

import aiohttp
import pytest
from pydantic import SecretStr

from masterystream.core.errors import MasteryError
from masterystream.service.web.api.table import OPERATIONS
from tests.service.web.serving import answer, assert_problem, serving

EVERY_CALL = [(operation.method, re.sub(r"{\w+}", "s1", operation.path)) for operation in OPERATIONS]


async def test_it_listens_on_loopback_and_elsewhere_only_with_a_token(api, memory):
    assert api.url.startswith("http://127.0.0.1:")
    with pytest.raises(MasteryError, match="MASTERYSTREAM_HTTP_TOKEN"):
        async with serving(memory, http_host="0.0.0.0"):
            pass


async def test_with_a_token_every_operation_needs_it(memory):
    async with serving(memory, http_token=SecretStr("sésame")) as api:
        for method, path in [*EVERY_CALL, ("GET", "/%761/courses"), ("HEAD", "/v1/courses")]:
            for given in "", "Bearer", "Bearer sésam", "Bearer sésame2", "Basic sésame":
                reply = await api.request(method, path, json=answer(), headers={"Authorization": given})
                assert reply.status == 401
        assert await memory.read("answers") == []

        right = {"Authorization": "bearer sésame", "Host": "mastery.example.org"}
        assert (await api.request("GET", "/v1/courses", headers=right)).status == 200
        for path in "/", "/dashboard/app.js", "/openapi.json", "/health/live", "/health/ready", "/metrics":
            assert (await api.get(path)).status == 200


async def test_the_worker_command_serves_the_api_behind_its_token(services, app_id):
    own = {"KAFKA": services.kafka, "REDIS": services.redis, "APP_ID": app_id, "HTTP_TOKEN": "sesame"}
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "masterystream", "worker", "--http-port", "0", "--partitions", "1"),
        env=os.environ | {f"MASTERYSTREAM_{name}": value for name, value in own.items()},
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        while b'"url"' not in (line := await worker.stderr.readline()):
            assert line, "The worker ended."
        async with aiohttp.ClientSession(json.loads(line)["url"]) as session:
            path, right = "/v1/answers?wait=true&timeout=30", {"Authorization": "Bearer sesame"}
            assert (await session.post(path, json=answer())).status == 401
            reply = await session.post(path, json=answer(), headers=right)
            assert (await reply.json())["results"][0]["status"] == "counted"
    finally:
        worker.kill()
        await worker.wait()


async def test_without_a_token_only_loopback_names_are_answered(api):
    for host in "localhost", "LOCALHOST:80", "127.0.0.1:6066", "[::1]:6066":
        assert (await api.request("GET", "/v1/courses", headers={"Host": host})).status == 200
    for host in "rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example:6066", "[", "":
        for method, path in [*EVERY_CALL, ("GET", "/metrics")]:
            assert_problem(await api.request(method, path, headers={"Host": host}), 403, "Host")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
async def test_another_sites_requests_are_refused(api, memory, headers):
    for method, path in [*EVERY_CALL, ("OPTIONS", "/v1/answers")]:
        reply = await api.request(method, path, json=answer(), headers=headers)
        assert_problem(reply, 403, "Origin")
        assert "Access-Control-Allow-Origin" not in reply.headers
    assert await memory.read("answers") == []
    assert (await api.request("GET", "/", headers=headers)).status == 200  # a link to the dashboard works
    assert (
        await api.request("POST", "/v1/answers", json=answer(), headers={"Origin": api.url})
    ).status == 202


async def test_what_a_form_can_send_is_refused(api):
    for kind in "text/plain", "application/x-www-form-urlencoded", "text/plain; x=application/json":
        reply = await api.request(
            "POST", "/v1/answers", data=json.dumps(answer()), headers={"Content-Type": kind}
        )
        assert_problem(reply, 415, "Content-Type")
