"""An evaluation's tables, for the terminal and the page alike."""

import polars as pl

from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.pages.tables import Column, Table, table

NO_GROUP = "(empty)"

_AUC, _CALIBRATION = Column("AUC", "auc", ".3f"), Column("calibration error", "calibration_error", ".3f")
ACCURACY_COLUMNS = [_AUC, Column("RMSE", "rmse", ".3f"), Column("log loss", "log_loss", ".3f"), _CALIBRATION]
_STUDENTS, _ANSWERS = Column("students", "students", ","), Column("answers", "answers", ",")
_SCORES = [Column("mean score", "observed", ".2f"), Column("predicted", "predicted", ".2f")]
_REACHED, _NEEDED, _AFTERWARDS = _MASTERY_COLUMNS = [
    Column("share mastered", "share_reached", ".0%"),
    Column("answers needed, at least", "answers_needed", ".1f"),
    Column("next answer right", "accuracy_afterwards", ".0%"),
]


def models(found: Findings) -> Table:
    behind = pl.when(pl.col("model") != found.best_model).then("log_loss_difference")
    return table(
        found.models.with_columns(log_loss_difference=behind),
        Column("model", "model"),
        *ACCURACY_COLUMNS,
        Column("log loss above the best", "log_loss_difference", "+.3f"),
        marked=pl.col("model") == found.model,
    )


def descriptions(found: Findings) -> Table:
    return table(found.models, Column("model", "model"), Column("what it is", "description"))


def p_skill(found: Findings) -> Table:
    return table(
        found.p_skill.filter(pl.col("pairs") > 0).with_columns(
            model=pl.lit(found.model), skills_off=pl.when(pl.col("skills_judged") > 0).then("skills_off")
        ),
        Column("model", "model"),
        Column("next answers", "pairs", ","),
        _AUC,
        _CALIBRATION,
        Column("skills with enough answers", "skills_judged", ","),
        Column("skills off", "skills_off", ","),
    )


def skills_off(found: Findings) -> Table:
    return table(
        found.by_skill.filter("off").sort(pl.col("gap").abs(), descending=True, maintain_order=True),
        Column("skill", "skill"),
        _STUDENTS,
        Column("p_skill", "p_skill", ".2f"),
        Column("next new item", "next_score", ".2f"),
        Column("gap", "gap", "+.2f"),
    )


def signed_error(found: Findings) -> Table:
    labels = pl.Series([f"uncorrected ({found.population_model})", found.model])
    return table(
        found.signed_error.with_columns(label=labels).filter(pl.col("students") > 0),
        Column("predictions", "label"),
        _STUDENTS,
        Column("mean size of error", "mean_absolute", ".3f"),
        Column("look underrated", "underrated", ".1%"),
        Column("look overrated", "overrated", ".1%"),
        Column("beyond luck", "misjudged", ","),
        marked=pl.col("predictions") == "corrected",
    )


def students(found: Findings) -> Table:
    """Those whom the evaluated model misjudges beyond luck, the clearest first."""
    clearness = (pl.col("corrected") / pl.col("corrected_by_luck")).abs()
    return table(
        found.by_student.filter("corrected_misjudged").sort(clearness, descending=True, maintain_order=True),
        Column("student", "student_id"),
        _ANSWERS,
        Column("mean score", "mean_score", ".2f"),
        Column(f"error of {found.model}", "corrected", "+.3f"),
        Column(f"uncorrected ({found.population_model})", "uncorrected", "+.3f"),
    )


def rule_names(found: Findings) -> pl.DataFrame:
    """The table of rules, with a `name` that tells each row from the others."""
    at = pl.format("{} at {}", "rule", "criterion")
    by_skill = pl.when("in_use").then(pl.format("{} at each skill's criterion", "rule"))
    return found.mastery.filter(pl.col("pairs") > 0).with_columns(name=pl.coalesce(at, by_skill, "rule"))


def mastery(found: Findings) -> Table:
    tested = Column("next answers", "next_answers", ",")
    return table(
        rule_names(found), Column("rule", "name"), *_MASTERY_COLUMNS, tested, marked=pl.col("in_use")
    )


def skills(found: Findings) -> Table:
    return table(
        found.by_skill,
        Column("skill", "skill"),
        _STUDENTS,
        _ANSWERS,
        *_SCORES,
        Column("p_skill", "p_skill", ".2f"),
        Column("next new item", "next_score", ".2f"),
        *_MASTERY_COLUMNS,
    )


def groups(found: Findings) -> Table:
    return table(
        found.by_group.with_columns(pl.col("group").fill_null(NO_GROUP)),
        Column(found.by or "", "group"),
        _STUDENTS,
        Column("mean score", "observed", ".2f"),
        Column("score minus prediction", "gap", "+.3f"),
        _CALIBRATION,
        _AUC,
        _REACHED,
        _AFTERWARDS,
        Column("share stuck", "share_stuck", ".0%"),
    )
