"""The report's plots. None holds a user's text."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from masterystream.core.jit import Array
from masterystream.offline.drawing import BLUE, GREEN, MUTED, ORANGE, panels
from masterystream.offline.evaluation.accuracy import FEWEST_ANSWERS
from masterystream.offline.evaluation.findings import Findings


def _reach(table: pl.DataFrame, figure: str) -> Array:
    """The lengths of error bars, below and above."""
    ends = table.select(f"{figure}_low", f"{figure}_high").to_numpy().T
    return np.abs(ends - table[figure].to_numpy())


def predictions(found: Findings) -> Figure:
    figure, (ranking, calibration) = panels(1, 2, 10, 3.8)
    names = found.models["model"].to_list()
    for place, name in enumerate(names):
        row, colour = found.models[place], BLUE if name == found.model else MUTED
        ranking.errorbar(row["log_loss"], [place], xerr=_reach(row, "log_loss"), fmt="o", color=colour)
    ranking.set_yticks(range(len(names)), names)
    ranking.set(ylim=(len(names) - 0.5, -0.5), xlabel="log loss (lower is better)")
    ranking.set_title("The models compared", loc="left")

    bins = found.calibration
    calibration.errorbar(
        bins["predicted"], bins["observed"], _reach(bins, "observed"), fmt="o-", color=BLUE, ms=4
    )
    lowest = max(0.0, min(calibration.get_xlim()[0], calibration.get_ylim()[0]) - 0.05)
    calibration.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1, label="perfect", zorder=1)
    calibration.set(xlim=(lowest, 1.01), ylim=(lowest, 1.01), xlabel="predicted", ylabel="mean score")
    calibration.set_title(f"Calibration of {found.model}, by tenths of the answers", loc="left")
    calibration.legend(frameon=False, loc="upper left")
    return figure


def signed_errors(found: Findings) -> Figure:
    figure, (plot,) = panels(1, 1, 10, 3)
    students = found.by_student.filter(pl.col("answers") >= FEWEST_ANSWERS)
    widest = max(0.05, np.abs(students.select("uncorrected", "corrected").to_numpy()).max())
    edges = np.linspace(-widest, widest, 2 * min(30, 3 + round(students.height**0.5)))
    labels = {"uncorrected": f"uncorrected ({found.population_model})", "corrected": found.model}
    for (column, label), colour in zip(labels.items(), (ORANGE, BLUE), strict=True):
        style = {"facecolor": (colour, 0.25), "edgecolor": colour}
        plot.hist(students[column].to_numpy(), edges, histtype="stepfilled", label=label, **style)
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    plot.set(
        xlabel="← overrated          mean of score minus prediction          underrated →", ylabel="students"
    )
    plot.legend(frameon=False)
    return figure


def mastery(found: Findings) -> Figure:
    figure, axes = panels(1, 2, 10, 3.8, sharey=True)
    tested = found.mastery.filter(pl.col("next_answers") >= FEWEST_ANSWERS)
    colours = {"bkt": ORANGE, "three in a row": GREEN, found.model: BLUE}
    for plot, across in zip(axes, ("share_reached", "answers_needed"), strict=True):
        for (rule,), rows in tested.group_by("rule", maintain_order=True):
            _draw_rule(plot, rows, across, colours[str(rule)])
        plot.margins(0.12)
    axes[0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].set(xlabel="share of students' skills that reach mastery", ylabel="next answer right")
    axes[0].legend(frameon=False)
    axes[1].set(xlabel="answers needed, by those that reach it")
    return figure


def _draw_rule(plot: Any, rows: pl.DataFrame, across: str, colour: str) -> None:
    reach, shape = _reach(rows, "accuracy_afterwards"), "o-" if rows.height > 1 else "D"
    style = {"color": colour, "elinewidth": 0.8, "markersize": 5, "label": rows["rule"][0]}
    plot.errorbar(rows[across], rows["accuracy_afterwards"], reach, fmt=shape, **style)
    for criterion, *point in rows.select("criterion", across, "accuracy_afterwards").drop_nulls().iter_rows():
        offset = (5 if across == "share_reached" else -24, 5)  # on the side that the line leaves free
        plot.annotate(f"{criterion:.2f}", point, offset, textcoords="offset points", color=colour, fontsize=8)
