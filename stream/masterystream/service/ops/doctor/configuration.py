"""What is in force, what a worker's flags would change, and how the learner is doing."""

from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from itertools import takewhile

from masterystream.core.engine import Engine
from masterystream.offline.learning.limits import FIRST_FIT
from masterystream.service.backends.log import Log
from masterystream.service.learning.changes import change_by_flags
from masterystream.service.learning.follower import InForce
from masterystream.service.learning.records import Fit, Revision
from masterystream.service.learning.topic import ConfigTopic
from masterystream.service.ops.doctor.finding import Finding
from masterystream.service.settings import Settings

NO_CATALOG = Finding(
    "warning", "With no catalog, only items that were answered can be recommended. Give --catalog."
)
_MANY_REFUSALS = 7


async def examine_configuration(settings: Settings, given: Engine | None, log: Log) -> AsyncIterator[Finding]:
    topic = ConfigTopic(log, settings.topics.config)
    if (revision := await topic.read_if_present()) is None:
        if given and given.catalog is None:
            yield NO_CATALOG
        return
    engine = await topic.engine(revision, given)
    yield Finding("ok", str(InForce(revision, engine)))
    if engine.catalog is None and not (given and given.catalog):
        yield NO_CATALOG
    if given:
        wanted = change_by_flags(given, settings.learn, revision)
        parts = {"model": wanted.model, "catalog": wanted.catalog, "learning": wanted.learn}
        if wanted.pinned not in (None, revision.pinned):
            parts["learning"] = wanted.pinned
        if changed := [*(name for name, value in parts.items() if value is not None), *wanted.rules]:
            text = f"A worker started with these flags would change the app's {', '.join(changed)}."
            yield Finding("warning", f"{text} If that is not meant, give the workers' flags.")
    for finding in _learning(revision, topic.fits):
        yield finding


def _learning(revision: Revision, fits: list[Fit]) -> Iterator[Finding]:
    if revision.learning != "on" and not revision.fitted:
        text = f"The {revision.model_name} model has built-in priors, and does not learn."
        yield Finding(
            "warning", f"{text} Run `masterystream models learn`, or fit one and give --model-file."
        )
    if not revision.learn:
        return
    if not fits:
        yield Finding("ok", f"The learner has made no fit yet. The first is due at {FIRST_FIT} answers.")
        return
    last, when = fits[-1], datetime.fromtimestamp(fits[-1].time, UTC)
    text = f"The last fit ended at {when:%Y-%m-%d %H:%M} UTC, after {last.seconds:.0f} s. {last.message}"
    refusals = len([*takewhile(lambda fit: "clearly worse" in fit.message, reversed(fits))])
    if refusals >= _MANY_REFUSALS:
        text += f" So were {refusals - 1} before it. If a script sent random answers, erase its students."
    yield Finding("warning" if last.outcome == "failed" or refusals >= _MANY_REFUSALS else "ok", text)
