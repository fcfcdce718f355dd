"""The table of models. It imports nothing heavy, so that `--help` can list them at once."""

from typing import NamedTuple


class ModelType(NamedTuple):
    name: str
    code: int  # stored with each student, so it never changes and is never used again; 0 to 255
    module: str  # under `core.models`; it holds the model's kernels
    description: str
    fitter: str | None = None  # "module.function" under `offline.fitting`, or None if there is nothing to fit
    default_criterion: float = 0.85
    grid_rows: int = 0  # float32 values kept for each student, beyond those in `state.py`
    reads_scores: bool = True  # False if a student's own results never move their estimates
    fits_items: bool = False  # whether fitting gives each item an easiness
    population_model: str = "afm"  # the plain model that an evaluation compares it with
    curve: tuple[float, float] | None = (0.1, 0.55)  # its built-in start and slope, if not those of SETTINGS


MODELS = {
    row.name: row
    for row in (
        ModelType(
            "adaptive",
            code=0,
            module="adaptive",
            description="A Gaussian belief of ability, learning rate and each skill, with forgetting.",
            fitter="adaptive.fit_adaptive",
            fits_items=True,
            curve=None,
        ),
        ModelType(
            "beta",
            code=1,
            module="baselines.beta",
            description="A Beta distribution over the share of right answers on a skill.",
        ),
        ModelType(
            "ema",
            code=2,
            module="baselines.ema",
            description="An exponential moving average of the scores on a skill.",
        ),
        ModelType(
            "bkt",
            code=3,
            module="baselines.bkt",
            description="Bayesian knowledge tracing: a skill is known or not.",
            fitter="tracing.fit_bkt",
            default_criterion=0.95,
        ),
        ModelType(
            "afm",
            code=4,
            module="baselines.afm",
            description="Additive factors: the population's learning curve, by the number of answers.",
            fitter="counts.fit_afm",
            reads_scores=False,
        ),
        ModelType(
            "pfa",
            code=5,
            module="baselines.pfa",
            description="Performance factors: logistic in the counts of successes and failures.",
            fitter="counts.fit_pfa",
            population_model="pfa",
        ),
        ModelType(
            "rpfa",
            code=6,
            module="baselines.rpfa",
            description="Recent performance factors: logistic in decayed shares of successes.",
            fitter="counts.fit_rpfa",
        ),
        ModelType(
            "afm-error",
            code=7,
            module="baselines.afm_error",
            description="afm plus the student's recent mean error.",
            fitter="counts.fit_afm",
        ),
        ModelType(
            "pfa-error",
            code=8,
            module="baselines.pfa_error",
            description="pfa plus the student's recent mean error.",
            fitter="counts.fit_pfa",
            population_model="pfa",
        ),
        ModelType(
            "afm-rate",
            code=9,
            module="baselines.afm_rate",
            description="afm plus the student's mean error, with a learning rate for each student.",
            fitter="counts.fit_afm",
            grid_rows=63,
        ),
    )
}
MODEL_NAMES = tuple(MODELS)
BY_CODE = {row.code: row for row in MODELS.values()}
DEFAULT_MODEL = "adaptive"
