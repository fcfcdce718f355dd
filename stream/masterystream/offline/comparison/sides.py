"""Two sides as a user names them, each made ready and run over one log."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Want
from masterystream.offline.choices import CatalogChoice, FilePath, ModelChoice, catalog_for, engine_for
from masterystream.offline.comparison.differences import Run, differences
from masterystream.offline.comparison.results import Comparison
from masterystream.offline.evaluation.following import follow_each, numbered, require_answers
from masterystream.offline.evaluation.leakage import is_notable, leakage
from masterystream.offline.evaluation.splits import Split, check_choices, fit_folds, split_of
from masterystream.offline.evaluation.verdicts import usual_criterion
from masterystream.offline.fitting.training import counted_answers
from masterystream.offline.pages.wording import skipped_rows
from masterystream.offline.reading import Log
from masterystream.offline.tagging import tags, with_engine_skills

FOLDS = 2  # every student is scored, for the cost of about one fit a side
OWN_TAGS = "log"


@dataclass(frozen=True)
class Side:
    model: ModelChoice = None  # a name, or None, is fitted on the log
    catalog: CatalogChoice = None
    prerequisites: FilePath | None = None
    criterion: float | None = None
    tags: CatalogChoice = None  # a table of items, a column of the log, or OWN_TAGS
    catalog_columns: Mapping[str, str] | None = None

    def _table(self, given: CatalogChoice, prerequisites: FilePath | None = None) -> Catalog | None:
        if isinstance(given, str | PathLike):
            return Catalog.load(given, prerequisites, self.catalog_columns)
        return catalog_for(given, prerequisites)

    @cached_property
    def engine(self) -> Engine:
        return engine_for(self.model, self._table(self.catalog, self.prerequisites), criterion=self.criterion)

    @property
    def is_fitted_here(self) -> bool:
        return self.model in (None, *MODEL_NAMES)

    @property
    def column(self) -> str | None:
        """The column of the log that holds its skills, if it names one."""
        named = isinstance(self.tags, str) and self.tags != OWN_TAGS and not Path(self.tags).is_file()
        return str(self.tags) if named else None

    @property
    def label(self) -> str:
        model = self.engine.model
        parts = [model.name if self.is_fitted_here else f"{model.name} ({model.digest})"]
        parts.append(f"criterion {usual_criterion(self.engine):g}")
        for what, given in (
            ("catalog", self.catalog),
            ("prerequisites", self.prerequisites),
            ("tags", self.tags),
        ):
            if given is not None:
                parts.append(f"{what} from {given if isinstance(given, str | PathLike) else 'a Catalog'}")
        return ", ".join(parts)

    def retagged(self, skills: pl.Series) -> pl.Expr:
        """Each row's skills on this side, given those that were read for it."""
        table = None if self.column or self.tags == OWN_TAGS else self._table(self.tags)
        listed = {item.item_id: item.skills for item in table.items} if table else {}
        return pl.coalesce(tags(listed), skills.cast(pl.String))


def sides_of(**choices: Any) -> tuple[Side, Side]:
    """Each choice is one value for both sides, or a list of two."""
    both = {}
    for name, given in choices.items():
        values = list(given) if isinstance(given, list | tuple) else [given]
        if len(values) > 2:
            raise MasteryError(
                f"{name} was given {len(values)} times. Give it once for both sides, or once for each."
            )
        both[name] = (values[0], values[-1]) if values else (None, None)
    if all(a == b for a, b in both.values()):
        raise MasteryError(
            "The two sides are the same. Give two models, criteria, catalogs or tags, "
            "as in --model adaptive --model bkt."
        )
    if both["tags"] == (None, None) and both["catalog"][0] != both["catalog"][1]:
        both["tags"] = both["catalog"]  # else a log that names its skills would hide how they differ
    a, b = (Side(**{name: values[side] for name, values in both.items()}) for side in range(2))
    return a, b


def compare_sides(
    read: Callable[[str | None], Log],
    sides: Sequence[Side],
    folds: int = FOLDS,
    seed: int = 0,
    advance: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """`read` reads the log, with its skills from the given column or else as usual."""
    check_choices("students", folds, seed)
    engines = [side.engine for side in sides]  # a wrong choice is refused before the log is read
    logs = {column: read(column) for column in dict.fromkeys(side.column for side in sides)}
    log = logs[sides[0].column]
    require_answers(log, "compare")
    if len({each.frame.height for each in logs.values()}) > 1:
        raise MasteryError(
            "The two columns of skills leave different rows to compare. Mend the rows that were skipped."
        )
    tagged = {
        f"skills_{place}": side.retagged(logs[side.column].frame["skills"])
        for place, side in enumerate(sides)
    }
    answers = numbered(counted_answers(log.frame.with_columns(**tagged), None))
    split = split_of(answers, "students", folds, seed)

    runs, warnings, flattered = [], [], set()
    fitted: dict[Any, list[Model]] = {}
    for letter, side, engine, skills in zip("ab", sides, engines, tagged, strict=True):
        own = answers.with_columns(skills=skills).drop(list(tagged))
        name, models = engine.model.name, [engine.model] * len(split.folds)
        if side.is_fitted_here:
            key = (name, side.catalog, side.tags)  # sides that differ only in their rules share their fits
            if key not in fitted:
                fitted[key] = _fits(own, split, engine, lambda share: advance(share / 2))
            models = fitted[key]
        else:
            leaked = leakage(engine.model, own, np.ones(own.height, bool), f"Model {letter.upper()}")
            warnings += leaked.warnings
            flattered |= {letter} if is_notable(leaked.share) else set()
        parts = (
            (Engine(model, engine.catalog, engine.rules), fold.followed)
            for model, fold in zip(models, split.folds, strict=True)
        )
        runs.append(Run(side.label, follow_each(parts, own, Want.BELIEFS)))

    method = f"Models given by name were {split.method}." if fitted else "Both were scored as they are."
    found = differences(answers, runs[0], runs[1], method)
    return replace(
        found,
        better=None if found.better in flattered else found.better,
        skipped=skipped_rows(log.report, answers.height),
        warnings=[*warnings, *found.warnings, *log.report.warnings],
    )


def _fits(
    answers: pl.DataFrame, split: Split, engine: Engine, advance: Callable[[float], None]
) -> list[Model]:
    """A model of the engine's kind for each fold, fitted on the answers as its catalog has them."""
    void = [item.item_id for item in (engine.catalog or Catalog()).items if item.void]
    counts = ~answers["item_id"].is_in(void).to_numpy()
    split = split._replace(folds=[fold._replace(fitted=fold.fitted & counts) for fold in split.folds])
    name = engine.model.name
    return fit_folds(with_engine_skills(answers, engine), split, [name], engine.catalog, advance)[name]
