"""The choices that a tutor makes: what counts as mastery, and what the next task is for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.ids import id_faults, skill_of

POLICIES = ("practice", "assess")


def criterion_faults(criteria: Mapping[str, float], usual: float | None = None) -> list[str]:
    named = {f"The criterion of {skill!r}": value for skill, value in criteria.items()}
    if usual is not None:
        named["The criterion"] = usual
    return [
        f"{name} is {value}; it must lie between 0 and 1, such as 0.85."
        for name, value in named.items()
        if not 0 < value < 1
    ]


@dataclass(frozen=True)
class Rules:
    criterion: float | None = None  # the model's own if unset
    policy: str = "practice"
    criteria: Mapping[str, float] = field(default_factory=dict)  # by skill, ahead of the catalog's

    def __post_init__(self) -> None:
        faults = [*id_faults(map(skill_of, self.criteria)), *criterion_faults(self.criteria, self.criterion)]
        if self.policy not in POLICIES:
            faults.append(f"The policy is {self.policy!r}; choose {' or '.join(POLICIES)}.")
        if faults:
            raise MasteryError("\n".join(faults))
