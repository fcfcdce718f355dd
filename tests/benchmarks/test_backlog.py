import pytest

from benchmarks.speed.backlog import Job, race
from benchmarks.speed.contestants import Contestant
from benchmarks.speed.timing import WrongOutput
from benchmarks.speed.workload import Course, Files, as_sent
from deploy.local import Kafka


def test_only_a_contestant_that_does_the_job_gets_a_figure(tmp_path):
    files = Files(tmp_path, Course(), training_answers=400)
    job = Job.beta(files, as_sent(files.course.answers(2000, 50), bad_share=0.01))
    with Kafka({"log.message.timestamp.type": "LogAppendTime"}) as kafka:
        rate = race(Contestant("beta", None, ["--model", "beta"]), job, kafka, repeats=1)
        assert rate.per_cpu_second > 0 and rate.per_second > 0
        with pytest.raises(WrongOutput, match=f"{len(job.expected)} outputs"):
            race(Contestant("ema", None, ["--model", "ema"]), job, kafka, repeats=1)
