"""From a log to a model. The same answers always give the same model."""

from collections.abc import Callable
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.models.names import ADAPTIVE, BETA, BKT, DEFAULT_MODEL, EMA
from masterystream.offline.choices import CatalogChoice, catalog_for
from masterystream.offline.fitting.training import Training, counted_answers
from masterystream.offline.model_file import Model
from masterystream.offline.reading import ReadOptions, Source, read_log


def fit(log: Source, model: str = DEFAULT_MODEL, catalog: CatalogChoice = None, **reading: Any) -> Model:
    """Fit a model on a path, several paths, or a pandas or polars frame.

    A catalog gives the skills of answers that name none. Other keywords are reading options, such as
    `columns`.
    """
    Model.prior(model)  # refuses a wrong name before the log is read
    return fit_frame(read_log(log, ReadOptions(**reading)).frame, model, catalog_for(catalog))


def fit_frame(frame: pl.DataFrame, name: str = DEFAULT_MODEL, catalog: Catalog | None = None) -> Model:
    """Fit on a frame as `read_log` gives it."""
    return fit_training(Training(counted_answers(frame, catalog)), name)


def fit_training(
    training: Training, name: str, advance: Callable[[float], None] = lambda share: None
) -> Model:
    """`advance` is told each further share of the work done."""
    prior = Model.prior(name)
    params = training.parameters(prior)
    # Each fitter is imported only when it is needed: scipy's parts take longer to load than bkt to fit.
    # It then gets one thread: more would add up sums in another order on each run, and change the file.
    if prior.kind == ADAPTIVE:
        from masterystream.offline.fitting.adaptive import fit_adaptive

        with threadpool_limits(1):
            params = fit_adaptive(training, advance)
    elif prior.kind == BKT:
        from masterystream.offline.fitting.tracing import fit_tracing

        fit_tracing(training, params.skills)
    elif prior.kind not in (BETA, EMA):
        from masterystream.offline.fitting.counts import fit_counts

        with threadpool_limits(1):
            params = fit_counts(training, name)
    return Model.of(params, training.skill_names, training.item_skills)
