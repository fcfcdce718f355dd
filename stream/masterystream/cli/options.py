"""The options that choose a model, a catalog and rules."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from masterystream.core.models.registry import MODEL_NAMES

if TYPE_CHECKING:
    from masterystream.core.catalog.catalog import Catalog
    from masterystream.core.engine import Engine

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


@dataclass
class Choices:
    model_file: ModelFile = None
    model: ModelName = None
    catalog: CatalogFile = None
    prerequisites: PrerequisitesFile = None
    criterion: Criterion = None
    policy: Policy = "practice"

    @property
    def files(self) -> list[Path | None]:
        return [self.model_file, self.catalog, self.prerequisites]

    def engine(self, default_catalog: "Catalog | None" = None) -> "Engine":
        from masterystream.offline.choices import engine_for

        return engine_for(
            self.model_file,
            self.catalog or default_catalog,
            model_name=self.model,
            prerequisites=self.prerequisites,
            criterion=self.criterion,
            policy=self.policy,
        )
