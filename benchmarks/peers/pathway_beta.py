"""Pathway, with state in memory only. It gives one row a group and batch, which is flattened to answers."""

import orjson
import pathway as pw
from beta_job import ANSWERS, APP, BELIEFS, KAFKA, update

pw.set_license_key(None)  # without a key it sends no telemetry


class Answer(pw.Schema):
    student_id: str
    event_id: str
    skill: str
    other_skill: str = pw.column_definition(default_value="")
    score: int | None
    timestamp: str


@pw.reducers.stateful_many
def trace(state, rows):
    counts = orjson.loads(state[0]) if state else {}
    # A batch comes in no particular order.
    outputs = [
        orjson.dumps(
            update(
                counts, {"student_id": s, "event_id": e, "skills": [k, other] if other else [k], "score": y}
            )
        )
        for (_, s, e, k, other, y), _ in sorted(rows)
    ]
    return orjson.dumps(counts), tuple(outputs)


settings = {"bootstrap.servers": KAFKA}
answers = pw.io.kafka.read(
    settings | {"group.id": APP, "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": "10"},
    ANSWERS,
    schema=Answer,
    format="json",
    json_field_paths={"skill": "/skills/0", "other_skill": "/skills/1"},
    autocommit_duration_ms=1500,
)
this = pw.this
students = (
    answers.filter(this.score.is_not_none())
    .groupby(this.student_id)
    .reduce(
        this.student_id,
        state=trace(this.timestamp, this.student_id, this.event_id, this.skill, this.other_skill, this.score),
    )
)
changes = students.select(this.student_id, output=pw.declare_type(list[bytes], this.state[1])).to_stream()
outputs = changes.filter(this.is_upsert).flatten(this.output).select(this.student_id, this.output)
pw.io.kafka.write(
    outputs,
    settings | {"linger.ms": "100"},
    BELIEFS,
    format="raw",
    key=outputs.student_id,
    value=outputs.output,
)
pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False, runtime_typechecking=False)
