"""Which students are fitted on and which are scored, and by which models."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Want
from masterystream.offline.evaluation.accuracy import Accuracy, signed_error_summary, signed_errors
from masterystream.offline.evaluation.decisions import CRITERIA, IN_USE, THREE_IN_A_ROW, Decisions, meets
from masterystream.offline.evaluation.findings import table_of
from masterystream.offline.evaluation.following import follow
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS
from masterystream.offline.evaluation.results import Evaluation
from masterystream.offline.fitting import fit_training
from masterystream.offline.fitting.training import Training, counted_answers
from masterystream.offline.reading import Log

SCORED_SHARE = 0.2
MOST_TRAINING_ANSWERS = 1_000_000  # what a comparison of ten models can afford


class _Plan(NamedTuple):
    scored: pl.DataFrame
    training: pl.DataFrame
    to_fit: list[str]
    method: str


def evaluate_log(
    log: Log, engine: Engine, fit: bool, advance: Callable[[float], None] = lambda share: None
) -> Evaluation:
    """Score the engine's model. With `fit`, fit one of that name first, and all the others beside it."""
    if not log.report.answers:
        raise MasteryError(
            "The log holds no answer to evaluate. `masterystream inspect` says what was left out."
        )
    name = engine.model.name
    population = "pfa" if name.startswith("pfa") else "afm"
    answers = _numbered(counted_answers(log.frame, _skills_of_items(engine)))
    plan = (
        _split(answers) if fit else _whole(answers, [other for other in (population, "bkt") if other != name])
    )
    scored = plan.scored
    student, score = scored["student"].to_numpy(), scored["score"].to_numpy()

    rows, predictions, decisions = [], {}, {}
    for model in _models(plan, None if fit else engine.model, advance):
        rules = engine.rules if model.name == name else None
        judged = model.name in (name, "bkt")
        followed = follow(
            Engine(model, engine.catalog, rules), scored, Want.BELIEFS if judged else Want.PREDICTIONS
        )
        accuracy = Accuracy(student, score, followed.p_correct)
        rows.append({"model": model.name, **accuracy.figures()})
        if judged:
            decisions[model.name] = Decisions(followed.beliefs)
        if model.name in (name, population):
            predictions[model.name] = followed.p_correct
        if model.name == name:
            evaluated, calibration = model, accuracy.calibration()

    criterion = engine.rules.criterion or evaluated.default_criterion
    students = signed_errors(scored, predictions[population], predictions[name])
    return Evaluation(
        model=name,
        digest=evaluated.digest,
        population_model=population,
        method=plan.method,
        criterion=criterion,
        answers=scored.height,
        students=students.height,
        models=table_of(rows).sort("log_loss", maintain_order=True),
        calibration=table_of(calibration),
        signed_error=signed_error_summary(students),
        mastery=table_of(list(_mastery_rows(decisions, evaluated, criterion))),
        by_skill=decisions[name].by_skill(),
        by_student=students,
    )


def _skills_of_items(engine: Engine) -> Catalog:
    """For answers that name no skill, so that every model is judged on the same ones."""
    listed = {item.item_id: item.skills for item in engine.catalog.items} if engine.catalog else {}
    return Catalog(Item(*item) for item in {**engine.model.item_skills, **listed}.items())


def _numbered(answers: pl.DataFrame) -> pl.DataFrame:
    """Number the students in order, and give each a place in a seeded lottery."""
    student = answers["student_id"].rle_id().to_numpy().astype(np.int64)
    lots = np.random.default_rng(0).permutation(student[-1] + 1)
    return answers.with_columns(student=student, lot=lots[student])


def _affordable(answers: pl.DataFrame) -> pl.DataFrame:
    """Whole students, by lot, until there are enough answers to fit on."""
    enough = np.searchsorted(np.bincount(answers["lot"].to_numpy()).cumsum(), MOST_TRAINING_ANSWERS)
    return answers.filter(pl.col("lot") <= int(enough))


def _size(answers: pl.DataFrame) -> str:
    return f"{answers.height:,} answers of {answers['student'].n_unique():,} students"


def _split(answers: pl.DataFrame) -> _Plan:
    count = answers["student"][-1] + 1
    if count == 1:
        method = "One student cannot be split, so every model was scored with its built-in priors."
        return _Plan(answers, answers.clear(), list(MODEL_NAMES), method)
    held_out = pl.col("lot") < max(round(SCORED_SHARE * count), min(FEWEST_STUDENTS, count // 2))
    training = _affordable(answers.filter(~held_out))
    method = f"Every model was fitted on {_size(training)}, and scored on other students."
    return _Plan(answers.filter(held_out), training, list(MODEL_NAMES), method)


def _whole(answers: pl.DataFrame, baselines: list[str]) -> _Plan:
    training = _affordable(answers)
    method = (
        f"The given model was scored on the whole log. What it is compared with ({', '.join(baselines)}) "
        f"has the advantage of being fitted on this same log: on {_size(training)}."
    )
    return _Plan(answers, training, baselines, method)


def _models(plan: _Plan, given: Model | None, advance: Callable[[float], None]) -> Iterator[Model]:
    if given:
        yield given
    training = Training(plan.training.drop("student", "lot")) if plan.training.height else None
    for name in plan.to_fit:
        yield fit_training(training, name) if training else Model.prior(name)
        advance(1 / len(plan.to_fit))


def _mastery_rows(
    decisions: dict[str, Decisions], model: Model, criterion: float
) -> Iterator[dict[str, Any]]:
    own = decisions[model.name]
    for each in sorted({*CRITERIA, criterion}):
        in_use = each == criterion  # which takes in the skills that have criteria of their own
        quality = own.quality(IN_USE if in_use else meets(each))
        yield {"rule": model.name, "criterion": each, "in_use": in_use, **quality}
    if model.name != "bkt":
        custom = Model.prior("bkt").default_criterion
        yield {"rule": "bkt", "criterion": custom, "in_use": False, **decisions["bkt"].quality(meets(custom))}
    yield {"rule": "three in a row", "criterion": None, "in_use": False, **own.quality(THREE_IN_A_ROW)}
