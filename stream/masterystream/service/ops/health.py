"""The routes for probes and for Prometheus."""

import time

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from masterystream.service.backends.table import Table
from masterystream.service.errors import Unavailable
from masterystream.service.processing.consumer import ConsumerLoop

_STUCK_SECONDS = 120


def operator_routes(consumer: ConsumerLoop, table: Table, registry: CollectorRegistry) -> list[web.RouteDef]:
    gauge = Gauge(
        "masterystream_ready", "1 while it is in its group and serves all its partitions.", registry=registry
    )
    gauge.set_function(lambda: not consumer.problems())

    async def live(request: web.Request) -> web.Response:
        """Fails only for what a restart would mend, so an outage of Kafka or Redis restarts nothing."""
        alive = time.monotonic() - consumer.last_turn < _STUCK_SECONDS
        return web.json_response({"live": alive}, status=200 if alive else 503)

    async def ready(request: web.Request) -> web.Response:
        problems = consumer.problems()
        try:
            await table.position(0)
        except Unavailable as error:
            problems.append(str(error))
        return web.json_response(
            {"ready": not problems, "problems": problems}, status=503 if problems else 200
        )

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/health/live", live), web.get("/health/ready", ready), web.get("/metrics", metrics)]
