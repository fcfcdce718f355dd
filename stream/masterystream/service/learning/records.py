"""What the configuration topic holds. A new field needs a default, so that stored records still open."""

from typing import Any, Literal

from pydantic import BaseModel

from masterystream.core.models.registry import DEFAULT_MODEL
from masterystream.core.policy.rules import Rules
from masterystream.offline.configurations import rules_as_dict

FitOutcome = Literal["better", "not_better", "too_few", "reviewed", "failed"]


class Blob(BaseModel, frozen=True):
    """Where a model, a catalog or a review is, in pieces small enough for any broker."""

    digest: str
    name: str  # of this one upload, so that deleting it cannot touch a later one of the same content
    pieces: int
    start: int
    end: int

    @property
    def keys(self) -> list[bytes]:
        return [f"{self.name}/{number}".encode() for number in range(self.pieces)]


class Flags(BaseModel, frozen=True):
    """What a worker was started with. The defaults are those of a bare `masterystream worker`."""

    model: str = DEFAULT_MODEL  # a kind of model, or the digest of a model file
    catalog: str | None = None
    rules: dict[str, Any] = rules_as_dict(Rules())
    learn: bool = True


class Revision(BaseModel, frozen=True):
    """A configuration. Of those written with one number, the first stands."""

    number: int
    token: str  # by which its writer knows whether it was the first
    time: float
    by: str
    model: Blob
    model_name: str
    fitted: bool
    catalog: Blob | None
    rules: dict[str, Any]
    pinned: bool  # the learner may not replace the model
    learn: bool  # the learner runs
    flags: Flags  # those last applied

    @property
    def catalog_digest(self) -> str | None:
        return self.catalog.digest if self.catalog else None

    @property
    def learning(self) -> Literal["off", "pinned", "on"]:
        return "off" if not self.learn else "pinned" if self.pinned else "on"


class Fit(BaseModel, frozen=True):
    """One run of the learner."""

    token: str
    time: float
    seconds: float
    outcome: FitOutcome
    message: str
    records: int  # how far the app had read the answers topic, summed over its partitions
    against: str  # the digest of the model then in force
    catalog: str | None
    answers: int = 0  # in the sample
    scores: dict[str, float | None] = {}  # on students whom neither model saw
    model: Blob | None = None  # only one that was better is kept
    twin: Blob | None = None  # the same, fitted without the held-out students
    review: Blob | None = None


class Switch(BaseModel, frozen=True):
    """A partition counted its inputs under a revision from these offsets on."""

    partition: int
    revision: int
    offsets: dict[str, int]  # by topic
