"""The look that every plot shares. Figures are made without pyplot, so no window or global state is used."""

from typing import Any

from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1f2933", "#66727f", "#e4e7eb"
BLUE, ORANGE, GREEN, PURPLE = "#2166ac", "#d9730d", "#1b7f5c", "#8250a8"


def panels(rows: int, columns: int, width: float, height: float, **sharing: Any) -> tuple[Figure, list[Any]]:
    """A figure of that many inches, and its axes in reading order."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for plot in axes:
        plot.spines[["top", "right"]].set_visible(False)
        plot.spines[["left", "bottom"]].set_color(MUTED)
        plot.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
        plot.grid(color=FAINT, linewidth=0.6)
        plot.set_axisbelow(True)
    return figure, axes
