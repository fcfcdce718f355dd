"""A bare endpoint: a Beta update in Redis for each POST, with no validation, log or check for duplicates.

It runs in masterystream's own environment. Arguments: Redis's URL and a port.
"""

import sys

import orjson
import uvloop
from aiohttp import web
from redis.asyncio import Redis

redis = Redis.from_url(sys.argv[1], max_connections=1000)


async def answer(request):
    given = orjson.loads(await request.read())
    key, score, skills = given["student_id"], given["score"], given["skills"]
    async with redis.pipeline() as update:
        for skill in skills:
            update.hincrbyfloat(key, f"{skill}:right", score).hincrby(key, f"{skill}:all")
        counts = await update.execute()
    beliefs = [
        {"skill": skill, "p_skill": (1 + right) / (2 + total)}
        for skill, right, total in zip(skills, counts[::2], counts[1::2], strict=True)
    ]
    return web.Response(body=orjson.dumps({"skills": beliefs}), content_type="application/json")


async def ready(request):
    return web.Response()


app = web.Application()
app.add_routes([web.post("/v1/answers", answer), web.get("/health/ready", ready)])
web.run_app(
    app, host="127.0.0.1", port=int(sys.argv[2]), access_log=None, print=None, loop=uvloop.new_event_loop()
)
