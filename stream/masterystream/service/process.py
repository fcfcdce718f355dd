"""Running as a process: the event loop, JSON log lines, the collector, and stopping on a signal."""

import asyncio
import gc
import logging
import signal
import sys
import time
from datetime import UTC, datetime

import orjson
from aiokafka.errors import GroupCoordinatorNotAvailableError, KafkaError

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.backends.log import Log
from masterystream.service.backends.table import Table
from masterystream.service.errors import Outage
from masterystream.service.settings import Settings
from masterystream.service.web.routes import mount
from masterystream.service.worker import Worker

logger = logging.getLogger(__name__)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in ("partition", "url") if hasattr(record, name)},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line).decode()


class _Seldom(logging.Filter):
    """In an outage aiokafka logs every retry, hundreds a second. One of each kind now and then is enough."""

    def __init__(self) -> None:
        super().__init__()
        self._next: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "asyncio" and record.exc_info and isinstance(record.exc_info[1], KafkaError):
            return False  # "never retrieved", of a dropped client whose failure has been logged already
        if not record.name.startswith("aiokafka"):
            return True
        if any(isinstance(cause, GroupCoordinatorNotAvailableError) for cause in record.args or ()):
            return False  # a new cluster's first group meets this, and readiness tells if it lasts
        kind, now = (record.name, record.lineno), time.monotonic()
        if now < self._next.get(kind, 0):
            return False
        self._next[kind] = now + 10
        return True


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    handler.addFilter(_Seldom())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("masterystream").setLevel(logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.ERROR)
    logging.captureWarnings(True)


async def _collect_now_and_then() -> None:
    """A dropped partition is few objects and many bytes, so the collector's count would never call for it."""
    while True:
        await asyncio.sleep(10)
        gc.collect()


async def _prepared(settings: Settings, engine: Engine, log: Log, table: Table) -> Worker:
    """Kafka has answered once, so the settings are right, and an outage is waited out."""
    while True:
        try:
            return await Worker.prepare(settings, engine, log, table)
        except Outage as error:
            logger.warning("Waiting to start: %s", error)
            await asyncio.sleep(2)


async def serve(settings: Settings, engine: Engine) -> bool:
    """Run a worker on Kafka and Redis until SIGTERM or SIGINT. False if it crashed first."""
    if sys.platform == "win32":
        raise MasteryError("A worker runs on Linux and macOS. On Windows, run it in WSL or in a container.")
    async with kafka_log(settings) as log, redis_table(settings) as table:
        log_as_json()
        worker = await _prepared(settings, engine, log, table)
        mount(worker)
        # A batch is 100,000s of short-lived objects with no cycles, which the collector would walk in vain.
        gc.freeze()
        gc.set_threshold(500_000)
        # A thread builds each new engine. The event loop waits this long for it after every system call.
        sys.setswitchinterval(0.0005)
        signalled = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
        async with worker:
            logger.info("Listening on %s.", worker.url, extra={"url": worker.url})
            logger.info("%s", worker.follower.in_force)
            worker.app.add_future(_collect_now_and_then())
            await worker.app.wait(signalled.wait())
        logger.info("Stopped.")
        return signalled.is_set()
