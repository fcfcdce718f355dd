"""Requests that never end."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from masterystream.service.processing import agent
from masterystream.service.web import server
from tests.service.web.serving import answer, serving

POST = b"POST /v1/answers HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
HALF_SENT = {
    "nothing": b"",
    "half the headers": POST,
    "half the body": POST + b"Content-Length: 99\r\n\r\n{",
    "half of a second request": b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n" + POST,
}


async def send(api, data):
    url = urlsplit(api.url)
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    writer.write(data)
    return reader, writer


async def is_closed(connection):
    reader, writer = connection
    with suppress(ConnectionError):
        await asyncio.wait_for(reader.read(), 20)
    writer.close()
    return True


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(server, "_REQUEST_SECONDS", 0.3)
    monkeypatch.setattr(server, "_KEEP_ALIVE_SECONDS", 0.3)


@pytest.mark.parametrize("sent", HALF_SENT)
async def test_a_half_sent_request_is_timed_out(memory, impatient, sent):
    async with serving(memory) as api:
        assert await is_closed(await send(api, HALF_SENT[sent]))


async def test_a_whole_request_may_wait_longer_for_its_answer(memory, monkeypatch):
    process = agent.process

    async def slow(chunk):
        await asyncio.sleep(2)
        await process(chunk)

    monkeypatch.setattr(server, "_REQUEST_SECONDS", 1.5)
    monkeypatch.setattr(agent, "process", slow)
    async with serving(memory) as api:
        assert len(await api.results(answer())) == 1


async def test_the_oldest_make_room_for_a_probe(memory, monkeypatch):
    monkeypatch.setattr(server, "_MAX_WAITING", 20)
    async with serving(memory) as api:
        connections = [await send(api, data) for _ in range(15) for data in HALF_SENT.values()]
        assert (await api.get("/health/live")).status == 200
        assert all([await is_closed(connection) for connection in connections[:30]])
        assert not connections[-2][0].at_eof()
        for _, writer in connections:
            writer.close()
