"""Kafka and Redis, which the suite starts for itself. Workers reach the brokers through the proxy."""

from contextlib import ExitStack, contextmanager

import redis
from confluent_kafka import Consumer, IsolationLevel, KafkaError, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    OffsetSpec,
)
from redis.backoff import NoBackoff
from redis.retry import Retry

from deploy.local import Kafka, KafkaCluster, Redis, ReplicatedRedis, free_port
from deploy.local.server import HOST
from tests.faults.proxy import Proxy

PATIENCE = 90  # seconds for anything to happen, on however busy a machine

_REQUEST_SECONDS = 5  # after which a broker may be frozen, and the question is asked again
_REDIS = "--rdbcompression", "no"
_BROKER = {
    "listener.security.protocol.map": ",".join(
        f"{name}:PLAINTEXT" for name in ("PLAINTEXT", "DIRECT", "INTERNAL", "CONTROLLER")
    ),
    # Longer than it is ever frozen, or it would fence itself and leave a cluster of no brokers.
    "broker.session.timeout.ms": 6000,
    "log.cleaner.backoff.ms": 250,
    "log.segment.delete.delay.ms": 1000,
    "log.initial.task.delay.ms": 1000,
}


class Servers(ExitStack):
    """One broker and one Redis, or with `cluster`, three brokers and a Redis with a replica and Sentinel."""

    def __init__(self, *, cluster=False):
        super().__init__()
        self._is_cluster, self.replicated = cluster, None

    def __enter__(self):
        ports = {free_port(): free_port() for _ in range(3 if self._is_cluster else 1)}  # proxied and direct
        each = [
            {"listeners": {"DIRECT": direct}, "advertised_port": proxied} for proxied, direct in ports.items()
        ]
        with ExitStack() as stack:
            if self._is_cluster:
                self.replicated = stack.enter_context(ReplicatedRedis(*_REDIS))
                self.brokers = stack.enter_context(KafkaCluster(_BROKER, each)).nodes
                sentinels = [(HOST, sentinel.port) for sentinel in self.replicated.sentinels]
                patient = {"socket_timeout": 3, "retry": Retry(NoBackoff(), 1)}
                self.table = redis.Sentinel(sentinels, **patient).master_for(self.replicated.name)
            else:
                self._redis = stack.enter_context(Redis(*_REDIS))
                self.brokers = [stack.enter_context(Kafka(_BROKER, **each[0]))]
                self.table = redis.Redis.from_url(self._redis.url)
            self.proxy = Proxy({port: broker.port for port, broker in zip(ports, self.brokers, strict=True)})
            stack.callback(self.proxy.close)
            self.push(stack.pop_all())
        self.proxied = ",".join(broker.bootstrap for broker in self.brokers)
        self.direct = ",".join(f"{HOST}:{port}" for port in ports.values())
        self.redis_url = (self.replicated or self._redis).url
        self._client = {"bootstrap.servers": self.direct, "reconnect.backoff.max.ms": 500, "log_level": 0}
        self.reconnect()
        return self

    @property
    def redis(self):
        """The primary."""
        return self.replicated.primary if self.replicated else self._redis

    def are_in_sync(self):
        """Whether every broker is up, and holds all that it should."""
        listed = self.admin.list_topics(timeout=_REQUEST_SECONDS)
        partitions = [each for topic in listed.topics.values() for each in topic.partitions.values()]
        return len(listed.brokers) == len(self.brokers) and all(
            len(each.isrs) == len(each.replicas) for each in partitions
        )

    def reconnect(self):
        """librdkafka's admin client does not always find a lone broker again once it has been away."""
        self.admin = AdminClient(self._client)

    def partitions(self, topic):
        listed = self.admin.list_topics(timeout=_REQUEST_SECONDS).topics
        return len(listed[topic].partitions) if topic in listed else 0

    def ends(self, topic):
        """Each partition's end, past any open transaction."""
        wanted = {TopicPartition(topic, n): OffsetSpec.latest() for n in range(self.partitions(topic))}
        found = self.admin.list_offsets(
            wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=_REQUEST_SECONDS
        )
        return {place.partition: future.result().offset for place, future in found.items()}

    def read(self, topic, starts=None):
        """Committed records to the topic's very end, so a transaction that is left open is a failure."""
        ends = self.ends(topic)
        starts = starts or dict.fromkeys(ends, 0)
        unfinished = {number for number, start in starts.items() if start < ends[number]}
        reading = {
            "group.id": "oracle",
            "isolation.level": "read_committed",
            "enable.partition.eof": True,
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 20,
            "fetch.queue.backoff.ms": 10,
        }
        with Consumer(self._client | reading) as consumer:
            consumer.assign([TopicPartition(topic, number, starts[number]) for number in unfinished])
            while unfinished:
                first = consumer.poll(PATIENCE)
                assert first is not None, f"A transaction was left open on {topic} {sorted(unfinished)}."
                for message in [first, *consumer.consume(10_000, 0)]:
                    if (error := message.error()) is None:
                        yield message
                    elif (
                        error.code() == KafkaError._PARTITION_EOF
                        and message.offset() >= ends[message.partition()]
                    ):
                        unfinished.discard(message.partition())

    @contextmanager
    def configured(self, topic, settings):
        """The topic has these settings for a while."""
        resource = ConfigResource("topic", topic)
        before = done(self.admin.describe_configs([resource]))[0]
        self._configure(topic, settings)
        yield
        self._configure(topic, {name: before[name].value for name in settings})

    def _configure(self, topic, settings):
        changes = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in settings.items()
        ]
        done(
            self.admin.incremental_alter_configs(
                [ConfigResource("topic", topic, incremental_configs=changes)]
            )
        )

    def restart_redis(self):
        """From the last SAVE if there was one, which is then used up."""
        node = self.redis
        if self.replicated:
            self.replicated.restart(node)
        else:
            node.restart()
        (node.folder / "dump.rdb").unlink(missing_ok=True)
        self.table.connection_pool.disconnect()


def done(futures):
    return [future.result(PATIENCE) for future in futures.values()]
