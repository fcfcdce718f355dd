"""An evaluation from start to end: split the log, fit, follow the scored students, and sum up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES, MODELS
from masterystream.core.results import Want
from masterystream.offline.evaluation import breakdowns, verdicts, yardstick
from masterystream.offline.evaluation.accuracy import Accuracy
from masterystream.offline.evaluation.baselines import BASELINES, Coded
from masterystream.offline.evaluation.following import Followed, answers_for, follow_each, require_answers
from masterystream.offline.evaluation.leakage import Leakage, leakage
from masterystream.offline.evaluation.results import Evaluation
from masterystream.offline.evaluation.splits import Split, check_choices, fit_folds, split_of
from masterystream.offline.evaluation.students import signed_error_summary, signed_errors
from masterystream.offline.pages.tables import frame_of
from masterystream.offline.pages.wording import skipped_rows
from masterystream.offline.reading import Log

FOLDS_BESIDE_A_GIVEN_MODEL = 5
RIVAL = "bkt"  # its verdicts are shown beside the evaluated model's


@dataclass(frozen=True)
class Plan:
    split: str = "students"
    folds: int | None = None
    seed: int = 0
    by: str | None = None  # a column that the log was read with

    def __post_init__(self) -> None:
        check_choices(self.split, self.folds, self.seed)


@dataclass(frozen=True)
class _Trial:
    """A log's answers, and how they are split."""

    answers: pl.DataFrame
    split: Split

    def follow(self, engines: Sequence[Engine], want: Want = Want.BELIEFS) -> Followed:
        """With an engine for each fold."""
        followed = (fold.followed for fold in self.split.folds)
        return follow_each(zip(engines, followed, strict=True), self.answers, want)

    def pairs(self, beliefs: pl.DataFrame, rule: pl.Expr | None = None) -> pl.DataFrame:
        """Those that begin among the scored answers, so that no verdict rests on an answer fitted on."""
        pairs = verdicts.pairs_of(beliefs, rule)
        return pairs.filter(self.split.scored[pairs["first_answer"].to_numpy()])

    def baselines(self) -> Iterator[tuple[str, Array]]:
        if self.split.folds[0].fitted.any():
            coded = Coded.of(self.answers)
            for name, baseline in BASELINES.items():
                p_correct = np.full(self.answers.height, np.nan)
                for fold in self.split.folds:
                    p_correct[fold.followed] = baseline.predict(coded, fold)
                yield name, p_correct


def evaluate_log(
    log: Log,
    engine: Engine,
    fit: bool,
    plan: Plan | None = None,
    advance: Callable[[float], None] = lambda share: None,
) -> Evaluation:
    """Score the engine's model. With `fit`, fit one of that name first, and all the others beside it."""
    require_answers(log, "evaluate")
    plan, name = plan or Plan(), engine.model.name
    population = MODELS[name].population_model
    answers = answers_for(engine, breakdowns.with_groups(log, plan.by))
    whole = not fit and plan.split == "students"
    split = split_of(
        answers, plan.split, plan.folds or (FOLDS_BESIDE_A_GIVEN_MODEL if whole else None), plan.seed
    )
    to_fit = list(MODEL_NAMES) if fit else [other for other in (population, RIVAL) if other != name]
    models = {name: [engine.model] * len(split.folds)} | fit_folds(
        answers, split, to_fit, engine.catalog, advance
    )
    engines = {
        each: [Engine(model, engine.catalog, engine.rules if each == name else None) for model in fitted]
        for each, fitted in models.items()
        if each in (name, RIVAL)
    }

    trial, scored = _Trial(answers, split), answers.filter(split.scored)
    student, score = scored["student"].to_numpy(), scored["score"].to_numpy()
    own = trial.follow(engines[name])
    accuracies, kept = {}, {}
    for each, p_correct in _predictions(trial, engine, models, own):
        accuracies[each] = Accuracy(student, score, p_correct[split.scored])
        if each in (name, population):
            kept[each] = p_correct[split.scored]
    ranked = _ranked(accuracies, name)

    mastery, pairs, compared = _mastery(trial, engines, name, own.beliefs)
    beliefs = own.beliefs.filter(split.scored[own.beliefs["answer"].to_numpy()])
    paired = yardstick.pairs(breakdowns.with_items(own.beliefs, answers, engine.catalog, split.scored))
    students = signed_errors(scored, kept[population], kept[name])
    leaked = Leakage(0.0, []) if fit else leakage(engine.model, answers, split.scored)
    return Evaluation(
        model=name,
        digest=models[name][0].digest if len({model.digest for model in models[name]}) == 1 else None,
        population_model=population,
        best_model=ranked["model"][0],
        method=_method(split, fit, whole),
        criterion=verdicts.usual_criterion(engine),
        answers=scored.height,
        students=students.height,
        skipped=skipped_rows(log.report, answers.height),
        share_fitted_on=leaked.share,
        warnings=[*leaked.warnings, *log.report.warnings],
        by=plan.by,
        models=ranked,
        calibration=frame_of(accuracies[name].calibration()),
        p_skill=breakdowns.p_skill_summary(paired),
        signed_error=signed_error_summary(students),
        mastery=mastery,
        by_skill=breakdowns.by_skill(beliefs, pairs, compared, paired),
        by_group=breakdowns.by_group(answers, split.scored, own.p_correct, pairs)
        if plan.by
        else pl.DataFrame(),
        by_student=students,
    )


def _method(split: Split, fit: bool, whole: bool) -> str:
    if fit:
        return f"The models were {split.method}."
    part = "the whole log" if whole else "the latest answers"
    return f"The given model was scored as it is, on {part}. The others were {split.method}."


def _predictions(
    trial: _Trial, engine: Engine, models: dict[str, list[Model]], own: Followed
) -> Iterator[tuple[str, Array]]:
    for name, fitted in models.items():
        if name == engine.model.name:
            yield name, own.p_correct
        else:
            yield name, trial.follow([Engine(model, engine.catalog) for model in fitted], Want.PREDICTIONS)[0]
    yield from trial.baselines()


def _ranked(accuracies: dict[str, Accuracy], evaluated: str) -> pl.DataFrame:
    """The best first. Each one's differences are from the best, which is thereby the one to beat."""
    figures = {name: accuracy.figures() for name, accuracy in accuracies.items()}
    order = sorted(figures, key=lambda name: (figures[name]["log_loss"], name != evaluated))
    return frame_of(
        [
            {
                "model": name,
                **figures[name],
                **accuracies[name].minus(accuracies[order[0]]),
                "description": (BASELINES.get(name) or MODELS[name]).description,
            }
            for name in order
        ]
    )


def _mastery(
    trial: _Trial, engines: dict[str, list[Engine]], name: str, beliefs: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The table of rules; the pairs under the rule in use; and the pairs on which all the rules are timed."""
    own = engines[name]
    # Where skills have criteria of their own, no one figure names the rule in use.
    in_use = None if verdicts.own_criteria(own[0]) else verdicts.usual_criterion(own[0])
    rules: dict[tuple[str, Any], pl.DataFrame] = {}
    for criterion in sorted({*verdicts.CRITERIA, verdicts.usual_criterion(own[0])}):
        if criterion == in_use:
            rules[name, criterion] = trial.pairs(beliefs)
        else:
            followed = trial.follow([verdicts.at_criterion(engine, criterion) for engine in own])
            rules[name, criterion] = trial.pairs(followed.beliefs)
    if in_use is None:
        rules[name, None] = trial.pairs(beliefs)
    if name != RIVAL:
        custom = MODELS[RIVAL].default_criterion
        followed = trial.follow([verdicts.at_criterion(engine, custom) for engine in engines[RIVAL]])
        rules[RIVAL, custom] = trial.pairs(followed.beliefs)
    rules["three in a row", None] = trial.pairs(beliefs, verdicts.THREE_IN_A_ROW)

    compared = verdicts.reached_by_any(rules.values())
    rows = [
        {"rule": rule, "criterion": criterion, "in_use": (rule, criterion) == (name, in_use)}
        | verdicts.quality(pairs, compared)
        for (rule, criterion), pairs in rules.items()
    ]
    return frame_of(rows), rules[name, in_use], compared
