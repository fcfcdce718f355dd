"""What an analyst takes away as frames."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import masterystream
from masterystream.offline.simulation import Simulation
from tests.offline.analysis.support import run
from tests.offline.fitted import classroom


def test_a_model_gives_its_skills_and_items(tmp_path):
    masterystream.fit(classroom()).save(tmp_path / "model.json")
    skills, items = masterystream.describe(tmp_path / "model.json")
    truth = (
        Simulation()
        .course.table()
        .select("item_id", true="difficulty", tags=pl.col("skills").str.split("~~"))
    )
    items = items.join(truth, "item_id")
    assert items.height > 290 and (items["skills"].list.sort() == items["tags"].list.sort()).all()
    assert np.corrcoef(items["difficulty"], items["true"])[0, 1] > 0.7
    assert skills["items"].sum() == items["skills"].list.len().sum() and skills["slope"].mean() > 0.2


def test_a_model_gives_only_the_numbers_of_its_own_kind():
    skills, items = masterystream.describe(masterystream.fit(classroom(), "bkt"))
    assert skills.columns == ["skill", "items", "known", "learn", "guess", "slip"]
    assert items.columns == ["item_id", "skills"]
    assert masterystream.describe("adaptive").skills.is_empty()


def test_predictions_lead_back_to_their_rows():
    log = classroom(10).sample(fraction=1, shuffle=True, seed=0)
    predicted = masterystream.replay(log.drop("skills"), catalog=Simulation().course.catalog()).predictions
    rows = log[predicted["source_row"]]
    assert predicted.height == log.height and not predicted["source_row"].is_sorted()
    assert predicted.select("event_id", "skills").equals(rows.select("event_id", "skills"))
    assert predicted["timestamp"].equals(rows["timestamp"].str.to_datetime(time_zone="UTC"))


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_predictions_name_their_file_and_can_be_read_as_a_log(tmp_path, extension):
    dated, bare, output = (tmp_path / name for name in ("dated.csv", "bare.csv", f"predicted.{extension}"))
    classroom(2).write_csv(dated)
    bare.write_text("student_id,item_id,score\nann,q,1\nann,r,0\n")
    assert run("replay", dated, bare, "--predictions", output).exit_code == 0
    table = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[extension](output)
    assert table.filter(student_id="ann").select("skills", "timestamp", "source", "source_row").rows() == [
        (None, None, str(bare), 0),
        (None, None, str(bare), 1),
    ]
    again = masterystream.replay(output, events=False).predictions
    assert again["p_correct"].equals(table["p_correct"])


def test_fit_takes_a_dump_beside_other_logs(tmp_path):
    dump, log = Path(__file__).parents[1] / "samples" / "dump-2.csv", tmp_path / "log.csv"
    classroom(5).write_csv(log)
    alone = [masterystream.fit(each, "bkt").fitted_on["answers"] for each in (dump, log)]
    together = masterystream.fit([dump, log], "bkt")
    assert together.fitted_on["answers"] == sum(alone) == masterystream.review([dump, log]).answers
    assert run("fit", dump, log, "--model", "bkt", "-o", tmp_path / "model.json").exit_code == 0
    assert masterystream.Model.load(tmp_path / "model.json").digest == together.digest
