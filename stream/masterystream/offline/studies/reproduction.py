"""Both texts' experiments in one run, with their figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from masterystream.offline.files import whole_file
from masterystream.offline.studies import evidence, figures
from masterystream.offline.studies.timing import METHODS, Timing, run_study


@dataclass(frozen=True)
class Reproduction:
    timings: dict[str, Timing]
    posteriors: dict[str, evidence.Posterior]
    choice: evidence.Choice

    def to_dict(self) -> dict[str, Any]:
        return {
            "mastery_timing": {study: timing.summary() for study, timing in self.timings.items()},
            "posteriors": self.posteriors,
            "task_choice": self.choice,
        }

    def draw(self, folder: Path) -> None:
        first = next(iter(self.timings))
        for name, figure in {
            "learning-curves": figures.learning_curves(first, self.timings[first]),
            "mastery-timing": figures.timing_errors(self.timings),
            "posteriors": figures.posteriors(self.posteriors),
            "task-choice": figures.task_choice(self.posteriors["mixed"], self.choice),
        }.items():
            with whole_file(folder / f"{name}.png") as draft:
                figure.savefig(draft, dpi=120, metadata={"Software": None})

    def lines(self) -> Iterator[str]:
        summaries = [timing.summary() for timing in self.timings.values()]
        yield "Mastery timing: mean absolute error in trials, ± its standard error (and the median)"
        yield " " * 30 + "".join(f"{study:>21}" for study in self.timings)
        for method in summaries[0]:
            cell = "{mean_absolute_error:9.2f} ± {standard_error:.2f} ({median_absolute_error:2.0f})"
            yield f"{METHODS[method].label:30}" + "".join(cell.format(**each[method]) for each in summaries)
        yield ""
        for name, found in self.posteriors.items():
            belief = "Beta({alpha:g}, {beta:g}), mean {mean:.6f}, sd {sd:.6f}".format(**found)
            yield f"After {name} evidence: {belief}; EMA {found['ema'][-1]:.6f}"
        gains = ", ".join(f"{task} {gain:.4f}" for task, gain in self.choice["information_gain"].items())
        yield f"Bits expected from each task: {gains}; {self.choice['chosen']} is chosen"


def reproduce(
    studies: Sequence[str], methods: Sequence[str], students: int, seed: int, advance: Callable[[float], None]
) -> Reproduction:
    return Reproduction(
        {study: run_study(study, methods, students, seed, advance) for study in studies},
        {name: evidence.posterior(scores) for name, scores in evidence.SEQUENCES.items()},
        evidence.choose_task(evidence.SEQUENCES["mixed"]),
    )
