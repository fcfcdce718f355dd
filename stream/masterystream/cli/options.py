"""The options that choose a model, a catalog and rules."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from masterystream.cli.reading_options import column_choices
from masterystream.core.errors import MasteryError
from masterystream.core.models.registry import MODEL_NAMES

if TYPE_CHECKING:
    from masterystream.core.catalog.catalog import Catalog
    from masterystream.core.engine import Engine
    from masterystream.core.models.model import Model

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
CatalogColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--catalog-column",
        envvar="MASTERYSTREAM_CATALOG_COLUMN",
        metavar="FIELD=NAME",
        help="The catalog's column that holds a field, as in skills=Topic.",
    ),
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
    str | None,
    typer.Option(
        "--policy", envvar="MASTERYSTREAM_POLICY", metavar="NAME", help="practice or assess. Unset: practice."
    ),
]
EmaRate = Annotated[
    float | None,
    typer.Option(
        "--ema-rate",
        envvar="MASTERYSTREAM_EMA_RATE",
        help="How far ema moves towards each score. Unset: 0.1.",
    ),
]
ErrorDecay = Annotated[
    float | None,
    typer.Option(
        "--error-decay",
        envvar="MASTERYSTREAM_ERROR_DECAY",
        help="The decay of the mean error in afm-error and pfa-error. Unset: 0.95.",
    ),
]


def load_catalog(
    path: Path | None, prerequisites: Path | None, columns: list[str] | None
) -> "Catalog | None":
    from masterystream.core.catalog.catalog import Catalog
    from masterystream.offline.choices import catalog_for

    if path is not None:
        return Catalog.load(path, prerequisites, column_choices("--catalog-column", columns, "skills=Topic"))
    if columns:
        raise MasteryError("--catalog-column names a column of a catalog file. Give --catalog too.")
    return catalog_for(None, prerequisites)


@dataclass
class Choices:
    model_file: ModelFile = None
    model: ModelName = None
    catalog: CatalogFile = None
    catalog_column: CatalogColumns = None
    prerequisites: PrerequisitesFile = None
    criterion: Criterion = None
    policy: Policy = None
    ema_rate: EmaRate = None
    error_decay: ErrorDecay = None

    @property
    def files(self) -> list[Path | None]:
        return [self.model_file, self.catalog, self.prerequisites]

    @property
    def rules(self) -> dict[str, Any]:
        """Those that were given."""
        rules = {"criterion": self.criterion, "policy": self.policy}
        return {name: value for name, value in rules.items() if value is not None}

    def given_model(self) -> "Model | None":
        from masterystream.offline.choices import model_for

        given = {"ema_rate": self.ema_rate, "error_decay": self.error_decay}
        if settings := {name: value for name, value in given.items() if value is not None}:
            return model_for(self.model_file, self.model).with_settings(**settings)
        return model_for(self.model_file, self.model) if self.model_file or self.model else None

    def given_catalog(self) -> "Catalog | None":
        return load_catalog(self.catalog, self.prerequisites, self.catalog_column)

    def engine(self, default_catalog: "Catalog | None" = None) -> "Engine":
        from masterystream.offline.choices import engine_for

        return engine_for(self.given_model(), self.given_catalog() or default_catalog, **self.rules)
