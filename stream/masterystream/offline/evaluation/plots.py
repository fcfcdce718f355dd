"""The report's plots, each narrow enough for a phone. None holds a user's text.

Names stand on an axis, a row each, and never beside a point, so they cannot overprint.
"""

import base64
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from masterystream.core.jit import Array
from masterystream.offline.drawing import BLUE, MUTED, ORANGE, panels
from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.evaluation.students import FEWEST_ANSWERS
from masterystream.offline.evaluation.tables import rule_names

WIDTH, HEIGHT = 4.8, 3.5  # inches


class Plot(NamedTuple):
    description: str
    figure: Figure

    @property
    def url(self) -> str:
        picture = io.BytesIO()
        with rc_context({"svg.hashsalt": "masterystream"}):  # the same figures give the same file
            self.figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def _panel(title: str) -> tuple[Plot, Any]:
    figure, (axes,) = panels(1, 1, WIDTH, HEIGHT)
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    return Plot(title, figure), axes


def _reach(table: pl.DataFrame, figure: str) -> Array:
    """The lengths of error bars, below and above."""
    ends = table.select(f"{figure}_low", f"{figure}_high").to_numpy().T
    return np.abs(ends - table[figure].to_numpy())


def _rows(axes: Any, table: pl.DataFrame, figure: str, names: Sequence[str], marked: Sequence[bool]) -> None:
    for place, own in enumerate(marked):
        if table[figure][place] is not None:
            row, colour = table[place], BLUE if own else MUTED
            axes.errorbar(row[figure], [place], xerr=_reach(row, figure), fmt="o", ms=5, color=colour)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def predictions(found: Findings) -> list[Plot]:
    ranking, axes = _panel(f"How far each model is behind {found.best_model}")
    names = found.models["model"].to_list()
    _rows(axes, found.models, "log_loss_difference", names, [name == found.model for name in names])
    axes.axvline(0, color=MUTED, linewidth=1, linestyle="--", zorder=1)
    axes.set(xlabel="difference in log loss")

    calibration, axes = _panel(f"Calibration of {found.model}, by tenths of the answers")
    bins = found.calibration
    axes.errorbar(bins["predicted"], bins["observed"], _reach(bins, "observed"), fmt="o-", color=BLUE, ms=4)
    lowest = max(-0.02, min(axes.get_xlim()[0], axes.get_ylim()[0]) - 0.05)
    axes.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1, label="perfect", zorder=1)
    axes.set(xlim=(lowest, 1.02), ylim=(lowest, 1.02), xlabel="predicted", ylabel="mean score")
    axes.legend(frameon=False)
    return [ranking, calibration]


def signed_errors(found: Findings) -> list[Plot]:
    students = found.by_student.filter(pl.col("answers") >= FEWEST_ANSWERS)
    if students.is_empty():
        return []
    plot, axes = _panel("Each student's mean of score minus prediction")
    widest = max(0.05, np.abs(students.select("uncorrected", "corrected").to_numpy()).max())
    edges = np.linspace(-widest, widest, 2 * min(20, 3 + round(students.height**0.5)))
    labels = {"uncorrected": f"uncorrected ({found.population_model})", "corrected": found.model}
    for (column, label), colour in zip(labels.items(), (ORANGE, BLUE), strict=True):
        style = {"facecolor": (colour, 0.25), "edgecolor": colour}
        axes.hist(students[column].to_numpy(), edges, histtype="stepfilled", label=label, **style)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="← overrated                    underrated →", ylabel="students")
    axes.margins(y=0.2)
    axes.legend(frameon=False, ncols=2, loc="upper center", fontsize=9)
    return [plot]


def mastery(found: Findings) -> list[Plot]:
    rules, plots = rule_names(found), []
    for figure, title in {
        "share_reached": "Share of students' skills that reach mastery",
        "accuracy_afterwards": "Next answer right, after mastery",
    }.items():
        if rules[figure].sum():
            plot, axes = _panel(title)
            _rows(axes, rules, figure, rules["name"].to_list(), rules["in_use"].to_list())
            left, right = axes.get_xlim()
            axes.set_xlim(max(left - 0.02, -0.02), min(right + 0.02, 1.02))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            plots.append(plot)
    return plots
