"""The four figures of `reproduce`."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import beta

from masterystream.offline.drawing import BLUE, GREEN, INK, MUTED, ORANGE, panels
from masterystream.offline.studies.evidence import TASKS, Choice, Posterior
from masterystream.offline.studies.timing import CRITERION, METHODS, Timing

_CURVES_DRAWN = 40
_PANELS_A_ROW = 4
_LEFT_OUT = ("three-in-a-row", "bkt-known", "adaptive-p-correct")


def learning_curves(study: str, timing: Timing) -> Figure:
    """The same students in every panel, coloured by how well they truly do."""
    drawn = list(timing.curves)
    if len(drawn) == len(METHODS):  # a full run leaves out the near twins; chosen methods are all drawn
        drawn = [key for key in drawn if key not in _LEFT_OUT and not METHODS[key].true_means]
    shown = {"the truth": timing.truth, **{METHODS[key].label: timing.curves[key] for key in drawn}}
    if "three-in-a-row" in drawn:  # it has no chance to give, so its step is drawn at the first such run
        label = METHODS["three-in-a-row"].label
        shown[label] = np.maximum.accumulate(shown[label], axis=1)
    columns = min(_PANELS_A_ROW, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure, axes = panels(rows, columns, 2.4 + 2.6 * columns, 1 + 2.3 * rows, sharex=True, sharey=True)
    ranked = np.argsort(timing.truth.mean(axis=1))
    places = (np.arange(_CURVES_DRAWN) + 0.5) / _CURVES_DRAWN
    students, trials = ranked[(places * len(ranked)).astype(int)], np.arange(1, timing.truth.shape[1] + 1)
    for plot, (label, curves) in zip(axes, shown.items(), strict=False):
        plot.set_prop_cycle(color=colormaps["viridis"](0.9 * places))
        plot.plot(trials, curves[students].T, linewidth=0.7, alpha=0.8)
        plot.axhline(CRITERION, color=ORANGE, linewidth=1, linestyle="--")
        plot.set(xlim=(0, trials[-1]), ylim=(0, 1.02))
        plot.set_title(label, fontsize=10, loc="left")
    for place in range(len(shown), len(axes)):
        axes[place].set_visible(False)
        axes[place - columns].tick_params(labelbottom=True)
    figure.suptitle(f"{study}: slow (dark) to quick (light) students, as each method sees them")
    figure.supxlabel(f"trial (the dashed line is {CRITERION})", fontsize=10)
    figure.supylabel("chance of a right answer", fontsize=10)
    return figure


def timing_errors(timings: Mapping[str, Timing]) -> Figure:
    methods = list(next(iter(timings.values())).curves)
    figure, axes = panels(1, len(timings), 4.2 + 3.2 * len(timings), 1.6 + 0.36 * len(methods), sharey=True)
    for plot, (study, timing) in zip(axes, timings.items(), strict=True):
        for row, (method, summary) in enumerate(timing.summary().items()):
            colour = BLUE if method.startswith("adaptive") else GREEN if method == "exact" else MUTED
            low, lower, median, upper, high = np.percentile(timing.errors(method), [5, 25, 50, 75, 95])
            plot.hlines([row, row], [low, lower], [high, upper], colour, linewidths=[1, 8])
            plot.plot(median, row, "o", color="white", markeredgecolor=colour, markersize=5)
            plot.text(
                128, row, f"{summary['mean_absolute_error']:.1f}", ha="right", va="center", color=colour
            )
        plot.axvline(0, color=INK, linewidth=0.8, zorder=1)
        plot.grid(False, axis="y")
        plot.set(xlim=(-100, 130), xticks=range(-100, 101, 50), xlabel="trials too early (-) or too late (+)")
        plot.set_title(study, loc="left", fontweight="bold")
        plot.set_title("mean |error|", loc="right", fontsize=9, color=MUTED)
    axes[0].set_yticks(range(len(methods)), [METHODS[method].label for method in methods])
    axes[0].set_ylim(len(methods) - 0.5, -0.5)
    figure.suptitle("When mastery is declared: the median, half and nine tenths of students")
    return figure


def posteriors(experiments: Mapping[str, Posterior]) -> Figure:
    figure, (*paths, densities) = panels(1, len(experiments) + 1, 12, 3.8)
    grid = np.linspace(0, 1, 401)
    for plot, colour, (name, found) in zip(paths, (BLUE, ORANGE), experiments.items(), strict=True):
        answers = np.arange(1, len(found["scores"]) + 1)
        plot.fill_between(
            answers, found["lows"], found["highs"], color=colour, alpha=0.15, label="90% interval"
        )
        plot.plot(answers, found["means"], "o-", color=colour, markersize=4, label="Beta mean")
        plot.plot(answers, found["ema"], "--", color=INK, label="EMA, which has no interval")
        plot.set_xticks(answers, map(str, found["scores"]))
        plot.set(ylim=(0, 1), xlabel="answers, in order", ylabel="capability")
        plot.set_title(f"{name} evidence", loc="left")
        plot.legend(loc="lower right", frameon=False, fontsize=9)

        density = beta.pdf(grid, found["alpha"], found["beta"])
        label = f"Beta({found['alpha']:g}, {found['beta']:g}): {found['mean']:.3f} ± {found['sd']:.3f}"
        densities.fill_between(grid, density, color=colour, alpha=0.15)
        densities.plot(grid, density, color=colour, label=label)
        densities.axvline(
            found["ema"][-1], 0, 0.6, color=colour, linestyle="--", label=f"EMA: {found['ema'][-1]:.3f}"
        )
    densities.set(xlim=(0, 1), ylim=(0, None), xlabel="capability", ylabel="density")
    densities.set_title("what is believed at the end", loc="left")
    densities.legend(loc="upper left", frameon=False, fontsize=9)
    return figure


def task_choice(belief: Posterior, choice: Choice) -> Figure:
    figure, (above, below) = panels(2, 1, 7, 5, sharex=True, height_ratios=[1, 2])
    grid = np.linspace(0, 1, 401)
    above.fill_between(grid, beta.pdf(grid, belief["alpha"], belief["beta"]), color=ORANGE, alpha=0.35)
    above.set(ylim=(0, None), ylabel="density")
    above.set_title(f"The belief, Beta({belief['alpha']:g}, {belief['beta']:g})", loc="left")
    gains = choice["information_gain"]
    colours = [BLUE if task == choice["chosen"] else MUTED for task in gains]
    bars = below.bar([TASKS[task] for task in gains], list(gains.values()), 0.07, color=colours)
    below.bar_label(bars, [f"{task}\n{gain:.4f}" for task, gain in gains.items()], padding=3)
    below.set(xlim=(0, 1), ylim=(0, 1.3 * max(gains.values())))
    below.set(xlabel="capability, and the difficulty of each task", ylabel="expected information, bits")
    below.set_title(f"Task {choice['chosen']} tells most, and is chosen", loc="left")
    return figure
