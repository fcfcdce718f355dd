"""One app on the suite's servers: its workers, its load, and what it has committed and stored."""

import multiprocessing
import os
import random
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex

import psutil
import redis
from confluent_kafka import ConsumerGroupState, KafkaException
from confluent_kafka.admin import NewTopic

from masterystream.offline.choices import engine_for
from masterystream.service.backends.redis_table import FILLER, keys_of
from masterystream.service.commit.checkpoint import TablePosition
from tests.faults import launcher, oracle
from tests.faults.load import Load
from tests.faults.servers import PATIENCE, done

SESSION_SECONDS = 3
TINY_CACHE_MB = 0.05  # a few dozen students, so nearly every batch reads from Redis

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([launcher.__name__])


class Rig:
    """Nothing here helps a worker: one is started only in place of one that a fault has ended."""

    def __init__(self, servers, seed=0, *, homes=3, students=1000, rate=800, guard_off=None, **settings):
        self.servers, self.homes, self.guard_off = servers, homes, guard_off
        self.random = random.Random(seed)
        self.app_id = f"faults-{token_hex(4)}"
        self.folder = Path(tempfile.mkdtemp(prefix="masterystream-faults-"))
        self.log = self.folder / "workers.log"
        self.log.touch()
        self.traps = self.folder
        self.workers = []
        self.patience = PATIENCE
        settings = {
            "kafka": servers.proxied,
            "redis": servers.redis_url,
            "app_id": self.app_id,
            "http_port": 0,
            "learn": "false",  # the oracle replays with one model
            "session_timeout": SESSION_SECONDS,
            "cache_mb": TINY_CACHE_MB,
            **settings,
        }
        self.settings = {f"MASTERYSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
        self.create_answers_topic(homes)
        self.load = Load(servers.direct, self.topic("answers"), homes, seed, students, rate)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        for worker in [*self.workers]:
            self.kill(worker)
        if error:
            lines = [line for line in self.log.read_text().splitlines() if '"level":"info"' not in line]
            error.add_note("\n".join(["The workers' last warnings:", *lines[-15:]]))
        shutil.rmtree(self.folder)
        with suppress(KafkaException):  # a fault that failed may have left the broker down
            topics = self.servers.admin.list_topics(timeout=10).topics
            done(self.servers.admin.delete_topics([name for name in topics if name.startswith(self.app_id)]))
        for key in self.servers.table.scan_iter(f"{self.app_id}:*"):
            self.servers.table.unlink(key)

    def topic(self, role):
        return f"{self.app_id}.{role}"

    def create_answers_topic(self, partitions):
        name = self.topic("answers")
        replicas = len(self.servers.brokers)
        topic = NewTopic(name, partitions, replicas, config={"min.insync.replicas": str(min(2, replicas))})
        done(self.servers.admin.create_topics([topic]))
        self.until("the topic was created", lambda: self.servers.partitions(name) == partitions)

    def _launch(self, *arguments):
        how = [*map(str, arguments)], self.settings, self.log, self.traps, self.guard_off
        process = _processes.Process(target=launcher.launch, args=how)
        process.start()
        return process

    def command(self, *arguments, meanwhile=lambda: None):
        process = self._launch(*arguments)
        meanwhile()
        process.join(PATIENCE)
        process.kill()
        assert process.exitcode == 0, f"masterystream {arguments[0]} failed."

    def start(self, count=1, *options):
        self.workers += [self._launch("worker", *options) for _ in range(count)]

    def any_worker(self):
        return self.random.choice(self.workers)

    def kill(self, worker):
        self.workers.remove(worker)
        worker.kill()
        worker.join()

    def stop(self, *workers):
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(self.patience)
            assert worker.exitcode == 0, f"On SIGTERM a worker's exit code was {worker.exitcode}."
            self.workers.remove(worker)

    def trap(self, step, signal_number):
        """Have the next worker that reaches `step` send itself the signal. Returns a wait for that worker."""
        (draft := self.folder / "trap").write_text(str(int(signal_number)))
        trap = draft.rename(self.folder / step)

        def victim():
            self.until(f"a worker was {step}", lambda: not trap.exists(), watching=False)
            (sprung,) = self.folder.glob("*.sprung")
            (worker,) = (worker for worker in self.workers if worker.pid == int(sprung.stem))
            if signal_number == signal.SIGKILL:
                worker.join(self.patience)
                assert worker.exitcode == -signal.SIGKILL
                self.workers.remove(worker)
            else:
                self.until("the worker froze", lambda: psutil.Process(worker.pid).status() == "stopped")
            sprung.unlink()
            return worker

        return victim

    def freeze(self, worker):
        os.kill(worker.pid, signal.SIGSTOP)

    def thaw(self, worker):
        os.kill(worker.pid, signal.SIGCONT)

    def log_from_now(self):
        """A function that gives what the workers have logged since this call."""
        start = self.log.stat().st_size
        return lambda: self.log.read_bytes()[start:].decode(errors="replace")

    def until(self, what, condition, *, watching=True):
        deadline = time.monotonic() + self.patience
        while True:
            try:
                if result := condition():
                    return result
            except KafkaException:  # the broker may still be coming back
                self.servers.reconnect()
            except (redis.ConnectionError, redis.TimeoutError):  # Sentinel may still be choosing a primary
                pass
            assert time.monotonic() < deadline, f"{self.patience} s passed before {what}."
            assert not watching or all(worker.is_alive() for worker in self.workers), (
                "A worker ended by itself."
            )
            time.sleep(0.05)

    def keys(self, partition):
        return keys_of(self.app_id, partition)

    def copy_keys(self, partition):
        keys = self.keys(partition)
        return [keys.position, keys.courses, *keys.hashes]

    def position(self, partition):
        return TablePosition.decode(self.servers.table.get(self.keys(partition).position))

    def ends(self, role):
        return self.until(f"{role} had an end", lambda: self.servers.ends(self.topic(role)))

    def has_passed(self, role, ends):
        """Whether Redis shows a complete copy of every partition, at or past these offsets of an input."""
        positions, topic = {number: self.position(number) for number in ends}, self.topic(role)
        return all(
            at and not at.restoring and at.checkpoint.offsets.get(topic, 0) >= ends[number]
            for number, at in positions.items()
        )

    def catch_up(self):
        """Wait until all that has been published so far is counted. With no load, the lag is then zero."""
        for role in ("answers", "forwarded"):
            ends = self.ends(role)
            self.until("the lag was zero", partial(self.has_passed, role, ends))

    def committed(self, role):
        return ((message.key(), message.value()) for message in self.servers.read(self.topic(role)))

    def redis_contents(self):
        """Every record, and every pair of course and student in the index."""
        records, index = {}, set()
        for number in self.ends("answers"):
            for name in self.keys(number).hashes:
                records |= self.servers.table.hgetall(name)
            members = self.servers.table.zrange(self.keys(number).courses, 0, -1)
            index |= {tuple(member.split(b"\0")[:2]) for member in members if member}
        del records[FILLER]
        return records, index

    def run(self, faults, workers=2):
        """Inject each fault in turn under load, waiting for the workers to recover, and judge the whole."""
        self.start(workers)
        with self.load.running():
            self.load.pulse()
            self.catch_up()
            self.until("the group settled", self.settled)
            for fault in faults:
                fault(self)
                self.await_health()
                self.load.pulse()
                self.catch_up()
        self.catch_up()
        self.stop(*self.workers)
        load = self.load
        return oracle.judge(self, engine_for(), load.entries, load.mixed, load.malformed)

    def await_health(self):
        """Wait until a cluster could stand another fault."""
        if replicated := self.servers.replicated:
            self.until("the brokers were in sync", self.servers.are_in_sync)
            replicated.await_health()
            self.servers.table.connection_pool.disconnect(inuse_connections=False)

    def settled(self):
        """Whether the group's members are the workers that are running, each with its share."""
        (group,) = done(self.servers.admin.describe_consumer_groups([self.app_id], request_timeout=5))
        return group.state == ConsumerGroupState.STABLE and len(group.members) == len(self.workers)


class PlainRig(Rig):
    """Workers as a user starts them: nothing wrapped, no proxy, and the default cache and session."""

    def __init__(self, servers, seed=0, **settings):
        defaults = {"kafka": servers.direct, "session_timeout": "", "cache_mb": ""}
        super().__init__(servers, seed, **defaults | settings)
        self.traps = None
