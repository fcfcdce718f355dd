"""From a log to a model. The same answers always give the same model."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.models.model import Model
from masterystream.core.models.registry import DEFAULT_MODEL
from masterystream.offline.choices import CatalogChoice, catalog_for
from masterystream.offline.fitting.fingerprint import fingerprint
from masterystream.offline.fitting.reach import warnings_of
from masterystream.offline.fitting.training import Training, counted_answers
from masterystream.offline.reading import ReadOptions, Source, read_log
from masterystream.offline.reading.report import logged


def fit(log: Source, model: str = DEFAULT_MODEL, catalog: CatalogChoice = None, **reading: Any) -> Model:
    """Fit a model on a path, several paths, or a pandas or polars frame.

    A catalog gives the skills of answers that name none, and subjects, `guess` and `generated`. Other
    keywords are reading options, such as `columns`. Skills that will be hard to master get a warning.
    """
    Model(model)  # rejects a wrong name before the log is read
    items = catalog_for(catalog)
    reading.setdefault("merge_dumps", True)
    training = Training(counted_answers(read_log(log, ReadOptions(**reading)).frame, items))
    fitted = fit_training(training, model)
    logged(warnings_of(training, fitted, items))
    return fitted


def fit_frame(frame: pl.DataFrame, name: str = DEFAULT_MODEL, catalog: Catalog | None = None) -> Model:
    """Fit on a frame as `read_log` gives it."""
    return fit_training(Training(counted_answers(frame, catalog)), name)


def fit_training(
    training: Training, name: str, advance: Callable[[float], None] = lambda share: None
) -> Model:
    """`advance` is told each further share of the work done."""
    prior = Model(name)
    if prior.type.fitter is None:
        params = training.parameters(prior)
    else:
        # A fitter is imported only when it is needed: scipy's parts take longer to load than bkt to fit.
        module, function = prior.type.fitter.split(".")
        fitter = getattr(import_module(f"{__name__}.{module}"), function)
        # More threads would add up sums in another order on each run, and so change the file.
        with threadpool_limits(1):
            params = fitter(training, prior, advance)
    return Model.of(params, training.skill_names, training.item_skills, fingerprint(training.frame))
