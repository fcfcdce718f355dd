"""From a log to a model. The same answers always give the same model."""

from collections.abc import Callable
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from masterystream.core.catalog import Catalog
from masterystream.core.models.names import ADAPTIVE, BETA, BKT, DEFAULT_MODEL, EMA
from masterystream.offline.choices import CatalogChoice, catalog_for
from masterystream.offline.fitting.training import Training, counted_answers
from masterystream.offline.model_file import Model


def fit(log: Any, model: str = DEFAULT_MODEL, catalog: CatalogChoice = None, **reading: Any) -> Model:
    """Fit a model on a path, several paths, or a pandas or polars frame.

    A catalog gives the skills of answers that name none. Other keywords are reading options, such as
    `columns`.
    """
    from masterystream.offline.reading import ReadOptions, read_log

    Model.prior(model)  # refuses a wrong name before the log is read
    return fit_frame(read_log(log, ReadOptions(**reading)).frame, model, catalog_for(catalog))


def fit_frame(
    frame: pl.DataFrame,
    name: str = DEFAULT_MODEL,
    catalog: Catalog | None = None,
    advance: Callable[[float], None] = lambda share: None,
) -> Model:
    """Fit on a frame as `read_log` gives it. `advance` is told each further share of the work done."""
    return fit_training(Training(counted_answers(frame, catalog)), name, advance)


def fit_training(training: Training, name: str, advance: Callable[[float], None]) -> Model:
    prior = Model.prior(name)
    params = training.parameters(prior)
    # More threads would add up sums in another order, and so make the file depend on the machine's load.
    # Each fitter is imported only when it is needed: scipy's parts take longer to load than bkt to fit.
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
