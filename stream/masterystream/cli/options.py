"""The options that `replay`, `evaluate`, `worker` and `demo` share, for `offline.choices.engine_for`."""

from pathlib import Path
from typing import Annotated

import typer

from masterystream.core.models.names import MODEL_NAMES

ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--model-file", envvar="MASTERYSTREAM_MODEL_FILE", help="A model from `fit`. Unset: built-in priors."
    ),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model", envvar="MASTERYSTREAM_MODEL", metavar="NAME", help=f"One of {', '.join(MODEL_NAMES)}."
    ),
]
CatalogFile = Annotated[
    Path | None,
    typer.Option("--catalog", envvar="MASTERYSTREAM_CATALOG", help="A table of the items to recommend."),
]
PrerequisitesFile = Annotated[
    Path | None,
    typer.Option(
        "--prerequisites",
        envvar="MASTERYSTREAM_PREREQUISITES",
        help="A table of the catalog's skills, with their prerequisites and criteria.",
    ),
]
Criterion = Annotated[
    float | None,
    typer.Option(
        "--criterion",
        envvar="MASTERYSTREAM_CRITERION",
        help="The p_skill that is mastery. Unset: 0.85 (bkt: 0.95).",
    ),
]
Policy = Annotated[
    str,
    typer.Option("--policy", envvar="MASTERYSTREAM_POLICY", metavar="NAME", help="practice or assess."),
]
