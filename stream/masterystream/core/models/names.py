"""The models' names and kinds. This imports nothing, so that `--help` can list them at once."""

# A kind is stored with each student: add new models at the end.
MODEL_NAMES = (
    "adaptive",
    "beta",
    "ema",
    "bkt",
    "afm",
    "pfa",
    "rpfa",
    "afm-error",
    "pfa-error",
    "afm-rate",
)
ADAPTIVE, BETA, EMA, BKT, AFM, PFA, RPFA, AFM_ERROR, PFA_ERROR, AFM_RATE = range(len(MODEL_NAMES))

DEFAULT_MODEL = MODEL_NAMES[ADAPTIVE]
