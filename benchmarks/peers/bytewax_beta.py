"""Bytewax with recovery on. Its Kafka sink is at least once."""

from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
import orjson
from beta_job import ANSWERS, BELIEFS, FOLDER, KAFKA, update
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main


class Student(op.StatefulBatchLogic):
    def __init__(self, counts):
        self.counts = counts or {}

    def on_batch(self, messages):
        counts = self.counts
        outputs = [
            KafkaSinkMessage(each.key, orjson.dumps(output))
            for each in messages
            if (output := update(counts, orjson.loads(each.value)))
        ]
        return outputs, self.RETAIN

    def snapshot(self):
        return dict(self.counts)


flow = Dataflow("beta")
source = KafkaSource([KAFKA], [ANSWERS], batch_size=5000, add_config={"fetch.queue.backoff.ms": "10"})
messages = op.input("answers", flow, source)
keyed = op.flat_map_batch("key", messages, lambda batch: [(each.key.decode(), each) for each in batch])
beliefs = op.stateful_batch("update", keyed, Student)
outputs = op.flat_map_batch("unkey", beliefs, lambda batch: [output for _, output in batch])
op.output("beliefs", outputs, KafkaSink([KAFKA], BELIEFS, add_config={"linger.ms": "100"}))

init_db_dir(Path(FOLDER), 1)
recovery = RecoveryConfig(Path(FOLDER), backup_interval=timedelta(0))
cli_main(flow, epoch_interval=timedelta(seconds=10), recovery_config=recovery)
