import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from masterystream import MasteryError, Model, Tracer
from masterystream.core.models import parameters

SAMPLE = Path(__file__).with_name("model_v1.json")
SAMPLE_2 = SAMPLE.with_name("model_v2.json")


def test_a_file_of_version_1_still_opens_and_predicts_much_as_it_did():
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
        [0.581875, 0.974871, 0.730137, 0.711634],
        abs=0.015,  # it saw how long each answer took
    )
    assert [belief["skills"][0]["p_skill"] for belief in beliefs] == pytest.approx(
        [0.685297, 0.728787, 0.765331, 0.7638], abs=0.1
    )


def test_a_file_that_an_editor_saved_again_is_the_same_model(tmp_path):
    text = json.dumps(json.loads(SAMPLE.read_bytes()), indent=2, sort_keys=True)
    (tmp_path / "model.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert Model.load(tmp_path / "model.json").digest == Model.load(SAMPLE).digest


def edited(change, sample=SAMPLE):
    content = json.loads(sample.read_bytes())
    change(content)
    return json.dumps(content).encode()


DAMAGE = {
    "empty": (lambda: b"", "not JSON"),
    "cut short": (lambda: SAMPLE.read_bytes()[:5_000], "not JSON"),
    "a pickle": (lambda: pickle.dumps({"model": "adaptive"}), "not JSON"),
    "other JSON": (lambda: b"[1, 2]", "not a model file"),
    "newer": (lambda: edited(lambda c: c.update(version=3)), "version 3, newer .* Upgrade"),
    "no version": (lambda: edited(lambda c: c.pop("version")), "damaged"),
    "no skills": (lambda: edited(lambda c: c.pop("skills")), "damaged"),
    "a short column": (lambda: edited(lambda c: c["items"]["easiness"].pop()), "damaged"),
    "a lost column": (lambda: edited(lambda c: c["items"].pop("easiness")), "damaged"),
    "a changed number": (lambda: edited(lambda c: c["settings"].update(level_variance=-1)), "edited"),
    "text for a number": (lambda: edited(lambda c: c["settings"].update(start="high")), "damaged"),
    "a null": (lambda: edited(lambda c: c["skills"]["start"].__setitem__(0, None)), "damaged"),
    "a lost setting": (lambda: edited(lambda c: c["settings"].pop("bias")), "damaged"),
    "an added setting": (lambda: edited(lambda c: c["settings"].update(patience=1)), "'patience'"),
    "no layout": (lambda: edited(lambda c: c.pop("layout"), SAMPLE_2), "damaged"),
    "a vast layout": (
        lambda: edited(lambda c: c["layout"]["items"].append(["x", 8, [10**8]]), SAMPLE_2),
        "damaged",
    ),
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


def test_a_file_of_version_2_opens():
    model = Model.load(SAMPLE_2)
    assert (model.name, model.digest) == ("adaptive", "14e106edef34")
    assert model.skills["learn"][0] == json.loads(SAMPLE_2.read_bytes())["skills"]["learn"][0]
    tracer = Tracer(model)
    beliefs = [
        tracer.observe(event_id=n, student_id="s", item_id=f"q{n + 1}", score=y)[0]
        for n, y in enumerate([0, 1, 1])
    ]
    assert [belief["skills"][0]["p_skill"] for belief in beliefs] == pytest.approx(
        [0.383021, 0.528295, 0.626967], abs=1e-5
    )


def changed_row(row, without):
    return np.dtype([("novel", "f4"), *((name, row[name]) for name in row.names if name != without)])


def become_a_later_release(patch):
    """Each table gains a number at its front, and loses another."""
    settings = {key: value for key, value in parameters.SETTINGS.items() if key != "level_drift"}
    patch.setattr(parameters, "SETTINGS", {"patience": 7.0, **settings})
    patch.setattr(parameters, "SKILL_SETTINGS", {"novel": 0.25, **parameters.SKILL_SETTINGS})
    patch.setattr(parameters, "SKILL_PARAMETERS", changed_row(parameters.SKILL_PARAMETERS, "slip"))
    patch.setattr(parameters, "ITEM_PARAMETERS", changed_row(parameters.ITEM_PARAMETERS, "sharpness"))
    patch.setattr(parameters, "NETWORK", changed_row(parameters.NETWORK, "pauses"))
    patch.setattr(parameters, "INPUTS", ("novel", *parameters.INPUTS[:-1]))


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE_2], ids=["version 1", "version 2"])
def test_a_release_with_other_settings_and_columns_opens_a_file_and_keeps_its_digest(
    sample, monkeypatch, tmp_path
):
    before, digest = Model.load(sample), json.loads(sample.read_bytes())["digest"]
    become_a_later_release(monkeypatch)
    model = Model.load(sample)
    assert model.settings["patience"] == 7.0
    assert "level_drift" not in model.settings
    assert model.settings["slope"] == before.settings["slope"]
    assert set(model.skills["novel"]) == {0.25}
    assert set(model.items["novel"]) == {0.0}
    assert np.array_equal(model.skills["guess"], before.skills["guess"])
    assert np.array_equal(model.items["easiness"], before.items["easiness"])

    model.save(tmp_path / "again.json")
    copies = model, Model.load(tmp_path / "again.json"), pickle.loads(pickle.dumps(model))
    assert {copy.digest for copy in copies} == {digest}


def test_a_network_gives_no_weight_to_an_input_that_it_was_not_trained_on(monkeypatch):
    before = Model.load(SAMPLE).network[0]
    become_a_later_release(monkeypatch)
    network = Model.load(SAMPLE).network[0]
    assert not network["input_weights"][0].any()
    assert np.array_equal(network["input_weights"][1:], before["input_weights"][:-1])
    assert np.array_equal(network["input_high"][1:], before["input_high"][:-1])


def test_an_edit_to_a_setting_that_has_since_gone_is_still_noticed(monkeypatch, tmp_path):
    become_a_later_release(monkeypatch)
    (tmp_path / "model.json").write_bytes(edited(lambda c: c["settings"].update(forgetting=0.5)))
    with pytest.raises(MasteryError, match="edited"):
        Model.load(tmp_path / "model.json")


@pytest.mark.parametrize("setting", ["start", "slope", "item_variance", "ema_rate"])
def test_a_setting_with_more_places_than_a_file_keeps_still_saves_and_opens(tmp_path, setting):
    model = Model(**{setting: 0.123456789})
    model.save(tmp_path / "model.json")
    assert Model.load(tmp_path / "model.json").digest == model.digest
