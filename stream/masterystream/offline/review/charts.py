"""The learning curves as coordinates for the page's own SVG, where a thousand cost no more than a few."""

from collections.abc import Iterator
from math import log
from typing import Any, NamedTuple

from masterystream.offline.review.findings import Findings
from masterystream.offline.review.flags import SKILL_FLAGS
from masterystream.offline.review.tables import labels

LEFT, RIGHT, TOP, BOTTOM = 36, 210, 8, 108  # of the plotted area
_TICKS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


class Chart(NamedTuple):
    skill: dict[str, Any]  # its row of the skills table, with `labels`
    dots: list[tuple[float, float, float]]  # x, y and radius
    line: str
    ticks: list[tuple[float, int]]


def height(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def charts(found: Findings) -> Iterator[Chart]:
    """In the order of the skills table. The answers are on a logarithmic scale."""
    curves = found.curves.rows_by_key("skill", named=True)
    for skill in found.skills.with_columns(labels=labels(SKILL_FLAGS)).to_dicts():
        if points := curves.get(skill["skill"]):
            yield _chart(skill, points)


def _chart(skill: dict[str, Any], points: list[dict[str, Any]]) -> Chart:
    last, most = max(5, points[-1]["answer"]), max(point["students"] for point in points)

    def across(answer: float) -> float:
        return round(LEFT + 6 + (RIGHT - LEFT - 12) * log(answer) / log(last), 1)

    return Chart(
        skill,
        [
            (across(p["answer"]), height(p["observed"]), round(1.2 + 2.3 * (p["students"] / most) ** 0.5, 1))
            for p in points
        ],
        " ".join(f"{across(p['answer'])},{height(p['fitted'])}" for p in points),
        [(across(tick), tick) for tick in (_TICKS if last <= 100 else _TICKS[::3]) if tick <= last],
    )
