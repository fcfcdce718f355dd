import json
import pickle
from pathlib import Path

import pytest

from masterystream import MasteryError, Model, Tracer

SAMPLE = Path(__file__).with_name("model_v1.json")


def test_a_file_of_version_1_still_opens_and_predicts_as_it_did():
    model = Model.load(SAMPLE)
    assert (model.name, len(model.network)) == ("adaptive", 1)
    tracer = Tracer(model)
    answers = [("q1", 0), ("q5", 1), ("q1", 1), ("q7", 0.5)]
    beliefs = [
        tracer.observe(
            event_id=n, student_id="s", item_id=item, score=score, timestamp=1_800_000_000 + 30 * n
        )[0]
        for n, (item, score) in enumerate(answers)
    ]
    assert [belief["p_correct"] for belief in beliefs] == pytest.approx(
        [0.581875, 0.974871, 0.730137, 0.711634], abs=1e-5
    )
    assert [belief["skills"][0]["p_skill"] for belief in beliefs] == pytest.approx(
        [0.685297, 0.728787, 0.765331, 0.7638], abs=1e-5
    )


def test_a_file_that_an_editor_saved_again_is_the_same_model(tmp_path):
    text = json.dumps(json.loads(SAMPLE.read_bytes()), indent=2, sort_keys=True)
    (tmp_path / "model.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert Model.load(tmp_path / "model.json").digest == Model.load(SAMPLE).digest


def edited(change):
    content = json.loads(SAMPLE.read_bytes())
    change(content)
    return json.dumps(content).encode()


DAMAGE = {
    "empty": (lambda: b"", "not JSON"),
    "cut short": (lambda: SAMPLE.read_bytes()[:5_000], "not JSON"),
    "a pickle": (lambda: pickle.dumps({"model": "adaptive"}), "not JSON"),
    "other JSON": (lambda: b"[1, 2]", "not a model file"),
    "newer": (lambda: edited(lambda c: c.update(version=2)), "version 2, newer .* Upgrade"),
    "no version": (lambda: edited(lambda c: c.pop("version")), "damaged"),
    "no skills": (lambda: edited(lambda c: c.pop("skills")), "damaged"),
    "a short column": (lambda: edited(lambda c: c["items"]["easiness"].pop()), "damaged"),
    "a lost column": (lambda: edited(lambda c: c["items"].pop("easiness")), "damaged"),
    "a changed number": (lambda: edited(lambda c: c["settings"].update(level_variance=-1)), "edited"),
    "text for a number": (lambda: edited(lambda c: c["settings"].update(start="high")), "damaged"),
    "a null": (lambda: edited(lambda c: c["skills"]["start"].__setitem__(0, None)), "damaged"),
    "another model": (lambda: edited(lambda c: c.update(model="dkt")), "damaged"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_or_newer_file_is_refused_by_name(tmp_path, kind):
    content, complaint = DAMAGE[kind]
    (tmp_path / "model.json").write_bytes(content())
    with pytest.raises(MasteryError, match=f"model.json .*{complaint}"):
        Model.load(tmp_path / "model.json")


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(MasteryError, match=r"absent\.json cannot be read"):
        Model.load(tmp_path / "absent.json")


def test_a_model_cannot_be_changed_and_can_be_sent_to_another_process():
    model = Model.load(SAMPLE)
    with pytest.raises(ValueError, match="read-only"):
        model.skills["start"] = 0
    assert pickle.loads(pickle.dumps(model)).digest == model.digest
    assert Model().digest == Model.prior().digest != Model("bkt").digest
