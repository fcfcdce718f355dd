"""A worker that refits its own model."""

import os
import time
from functools import partial

import psutil
import pytest

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of
from masterystream.service.learning import learner
from masterystream.service.learning.changes import Change, change
from masterystream.service.learning.child import ChildFailed, in_child
from masterystream.service.learning.learner import DAY, is_due
from masterystream.service.learning.records import Fit, Revision
from masterystream.service.learning.study import Study
from tests.offline.test_learning import class_log, observed
from tests.service.live import until
from tests.service.web.serving import serving

BARE = Engine(Model())


def entries(log):
    return [*entries_of(read_log(log).frame)]


@pytest.fixture
def by_hand(monkeypatch):
    """The learner takes a turn only when the test gives it one."""
    monkeypatch.setattr(learner, "_LOOK_SECONDS", 3600)


async def test_a_bare_worker_learns_and_says_so(real, command, caplog):
    caplog.set_level("INFO", "masterystream")
    log = class_log()
    async with serving(real, BARE, learn=True) as api:
        assert (await api.get("/v1/items")).body == {"made_at": None, "items": [], "skills": [], "curves": []}
        await real.count(entries(log))

        async def learned():
            return api.worker.engine.model.item_skills

        await until(learned, 280)
        digest = api.worker.engine.model.digest
        assert (await api.get("/v1/students/s1")).body["model"] == digest
        review, metrics = (await api.get("/v1/items")).body, (await api.get("/metrics")).body
    assert digest == observed(log).refit().model.digest
    assert (review["answers"], len(review["items"])) == (log.height, 12)
    assert 'masterystream_fits{outcome="better"} 1.0' in metrics
    assert 'masterystream_last_fit_score{score="auc"} 0.' in metrics
    said = f"The new model {digest} is better"
    assert said in caplog.text
    assert said in (await command("doctor")).stdout
    assert f"* {digest}" in (await command("models")).stdout


async def test_a_pinned_model_stays_and_its_items_are_still_reviewed(memory, by_hand):
    pinned = Model(start=0.3)
    async with serving(memory, Engine(pinned), learn=True) as api:
        await memory.count(entries(class_log()))
        await api.worker.learner.turn(Study.run)
        assert api.worker.engine.model.digest == pinned.digest
        assert len((await api.get("/v1/items")).body["items"]) == 12


async def test_answers_with_no_skills_are_learned_from_too(memory, by_hand):
    async with memory.worker(BARE, learn=True) as worker:
        await memory.count(entries(class_log().drop("skills")))
        await worker.learner.turn(Study.run)
        assert len(worker.engine.model.item_skills) == 12


async def test_a_model_pinned_during_a_fit_stays_and_the_next_learner_adopts_the_fit(memory, by_hand):
    async def pin_meanwhile(study):
        await change(worker.follower.topic, "models use", lambda base: Change(pinned=True))
        return await study.run()

    async with memory.worker(BARE, learn=True) as worker:
        await memory.count(entries(class_log()))
        await worker.learner.turn(pin_meanwhile)
        assert worker.follower.topic.latest.model.digest == BARE.model.digest
        await change(worker.follower.topic, "models learn", lambda base: Change(pinned=False))
    async with memory.worker(BARE, learn=True) as worker:
        await worker.learner.turn(perform=None)  # no second fit
        assert worker.engine.model.digest == worker.follower.topic.fits[0].model.digest


async def test_a_fit_that_fails_is_reported_and_changes_nothing(memory, by_hand, caplog):
    async with serving(memory, BARE, learn=True) as api:
        await memory.count(entries(class_log(20)))
        for _ in range(2):  # the second is too soon for another try
            await api.worker.learner.turn(lambda study: in_child(os.abort, 200))
        assert 'masterystream_fits{outcome="failed"} 1.0' in (await api.get("/metrics")).body
        assert api.worker.engine.config == BARE.config
    assert "The fit gave no model. Its process ended with status" in caplog.text


async def test_a_child_has_low_priority_and_is_killed_when_its_time_is_up():
    assert await in_child(partial(os.nice, 0), 200) > os.nice(0)
    others = psutil.Process().children()
    with pytest.raises(ChildFailed, match="was stopped after"):
        await in_child(partial(time.sleep, 600), 0.2)

    async def gone():
        return psutil.Process().children() == others

    await until(gone)


async def test_only_what_no_retained_answer_was_counted_under_is_deleted(memory, by_hand, monkeypatch):
    monkeypatch.setattr(learner, "_MODELS_KEPT", 1)
    async with memory.worker(BARE, learn=True) as worker:
        topic, now = worker.follower.topic, time.time()
        for days, start in ((40, 1), (80, 2), (100, 3)):
            monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
            await change(topic, "apply", lambda base, start=start: Change(Model(start=start)))
        await memory.count(entries(class_log(3, 200)))
        await worker.learner.turn(Study.run)
        memory.log.topics[topic.name][1].compact()
        with pytest.raises(MasteryError, match="no longer holds"):
            await topic.model(topic.revisions[0].model)
        assert [(await topic.model(each.model)).settings["start"] for each in topic.revisions[1:]] == [
            1,
            2,
            3,
        ]


def fit_at(records, outcome="better", catalog=None):
    fields = {"token": "", "time": 0, "seconds": 5, "message": "", "against": "", "answers": records}
    return Fit(**fields, outcome=outcome, records=records, catalog=catalog)


@pytest.mark.parametrize(
    ("fits", "records", "seconds", "due"),
    [
        ([], 499, 0, False),
        ([], 500, 0, True),
        ([fit_at(1000)], 1499, DAY - 1, False),
        ([fit_at(1000)], 1500, 0, True),
        ([fit_at(1000)], 1001, DAY, True),
        ([fit_at(1000)], 1000, 9 * DAY, False),
        ([fit_at(1000, catalog="another")], 1000, 60, True),
        ([fit_at(1000, "reviewed")], 1000, 60, True),
        ([fit_at(1000), fit_at(1500, "failed")], 1500, 29, False),
        ([fit_at(1000), fit_at(1500, "failed")], 1500, 30, True),
        ([fit_at(1500, "failed")] * 3, 9000, 479, False),
    ],
)
def test_when_a_fit_is_due(fits, records, seconds, due):
    assert is_due(fits, Revision.model_construct(catalog=None, pinned=False), records, seconds) == due
