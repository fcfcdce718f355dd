"""The engine for each row of a replay: the one chosen, a dump's own, or one learned on the way."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.events.inputs.dumps import CONFIGURATION, REVISION
from masterystream.offline.configurations import Configuration, read_cells
from masterystream.offline.reading import Log
from masterystream.offline.reading.fields.layouts import DUMP

if TYPE_CHECKING:
    from masterystream.offline.learning.refitting import Refit


@dataclass(frozen=True)
class Given:
    """What the user chose. Each part that is set stands in for a dump's own."""

    model: Model | None = None
    catalog: Catalog | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        Rules(**self.rules)  # so that a wrong one is refused before the log is read

    def engine(self, recorded: Configuration | None = None) -> Engine:
        model, catalog, rules = recorded or Configuration(Model.prior(), None, Rules())
        return Engine(self.model or model, self.catalog or catalog, replace(rules, **self.rules))


class Plan(NamedTuple):
    engines: list[Engine]  # in the order in which they take over
    frame: pl.DataFrame  # with several engines, its REVISION column gives each row's place among them

    def parts(self, rows: pl.DataFrame) -> Iterator[tuple[Engine, pl.DataFrame]]:
        """Some of the frame's rows, by engine. No student goes back to an earlier one, so order is kept."""
        if not self.engines[1:]:
            yield self.engines[0], rows
            return
        for (place,), part in sorted(rows.partition_by(REVISION, as_dict=True).items()):
            yield self.engines[place], part


def plan_for(
    log: Log, given: Given, learn: bool = False, told: Callable[[int, "Refit"], None] = lambda *_: None
) -> Plan:
    """`told` hears of each refit, and after how many answers it came."""
    frame, recorded = log.frame, _recorded(log, given)
    if learn:
        from masterystream.offline.learning.schedule import in_time_order, learn_through  # loads scipy

        latest = recorded[max(recorded)] if recorded else None
        first = replace(given, model=given.model or (latest and Model.prior(latest.model.name))).engine(
            latest
        )
        ordered = frame if log.report.format == DUMP.name else in_time_order(frame)
        return Plan(*learn_through(first, ordered, told))
    if not recorded:
        return Plan([given.engine()], frame)
    engines: list[Engine] = []
    places = {}
    for revision, configuration in sorted(recorded.items()):
        engine = given.engine(configuration)
        if not engines or engine.config != engines[-1].config:
            engines.append(engine)
        places[revision] = len(engines) - 1
    # Rows of an older dump, which does not say, go under the first.
    place = log.revisions[REVISION].replace_strict(places, default=0, return_dtype=pl.Int64)
    return Plan(engines, frame.with_columns(place))


def _recorded(log: Log, given: Given) -> dict[int, Configuration | None]:
    if log.revisions.is_empty():
        return {}
    cells = log.revisions.drop_nulls()
    found = dict.fromkeys(log.revisions[REVISION].drop_nulls().unique())
    for revision, configuration in zip(cells[REVISION], read_cells(cells[CONFIGURATION]), strict=True):
        found[revision] = configuration or found[revision]
    if not given.model and (lacking := [revision for revision, each in found.items() if each is None]):
        raise MasteryError(
            f"The dump lacks the configuration of revision {min(lacking)}, perhaps because rows were taken "
            f"out. Keep the rows that have a {CONFIGURATION}, or give a model and the catalog yourself."
        )
    return found
