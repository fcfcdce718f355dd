"""Who masters what, for a terminal."""

from collections import Counter
from textwrap import wrap

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from masterystream.events.outputs.standings import State
from masterystream.service.demo.stage import Stage
from masterystream.service.web.replies import BriefStanding

_LOOKS: dict[State, tuple[str, str]] = {
    "mastered": ("*", "bold green"),
    "learning": ("+", "cyan"),
    "too_little_evidence": ("?", "dim"),
    "struggling": ("-", "yellow"),
    "stuck": ("!", "bold red"),
    "plateaued": ("=", "yellow"),
    "unlocked": (">", "cyan"),
    "placed": ("^", "cyan"),
}
_VERBS = {
    "mastery.reached": "mastered",
    "mastery.lost": "lost",
    "student.stuck": "is stuck on",
    "student.plateaued": "has plateaued on",
}
_NAME_WIDTH, _CELL_WIDTH = 14, 6
LINES_AROUND = 14  # those that are not a student's


def _plain(name: str, style: str = "") -> Text:
    """A log's text, with nothing left that a terminal would obey."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in name), style)


def _cell(standing: BriefStanding | None) -> Text:
    if standing is None:
        return Text()
    sign, style = _LOOKS[standing["state"]]
    return Text(f"{sign} {standing['p_skill']:.0%}", style)


def _headings(skills: list[str], room: int) -> dict[str, str]:
    """As many skills as fit, each wrapped to its longest word."""
    headings = {}
    for skill in skills:
        width = min(max([_CELL_WIDTH, *map(len, skill.split())]), _NAME_WIDTH)
        if (room := room - width - 1) < 0:
            break
        lines = wrap(_plain(skill).plain, width, max_lines=3, placeholder="..")
        headings[skill] = "\n".join(line.ljust(width) for line in lines)
    return headings


async def picture(stage: Stage, width: int, most_students: int) -> RenderableType:
    page, enrolled = await stage.largest_course(max(most_students, 1))
    skills = _headings(page["skills"], width - _NAME_WIDTH)
    if len(skills) < len(page["skills"]):  # then the most practised are the ones to show
        met = Counter(standing["skill"] for row in page["students"] for standing in row["skills"])
        skills = _headings(sorted(page["skills"], key=lambda skill: -met[skill]), width - _NAME_WIDTH)
    grid = Table(
        Column(_plain(page["course_id"]), max_width=_NAME_WIDTH, no_wrap=True, overflow="crop"),
        *(Column(Text(heading), no_wrap=True, overflow="crop") for heading in skills.values()),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for row in page["students"]:
        standings = {standing["skill"]: standing for standing in row["skills"]}
        grid.add_row(_plain(row["student_id"]), *(_cell(standings.get(skill)) for skill in skills))

    key = [Text(f"{sign} {state.replace('_', ' ')}", style) for state, (sign, style) in _LOOKS.items()]
    lines = [Text(), Text("   ").join(key)]
    if len(page["students"]) < enrolled or len(skills) < len(page["skills"]):
        students = f"{len(page['students'])} of {enrolled:,} students"
        lines.append(Text(f"Showing {students} and {len(skills)} of {len(page['skills']):,} skills.", "dim"))
    lines.append(Text())
    lines += [
        _plain(f"{e['student_id']} {_VERBS[e['type']]} {e['skill']} after {e['attempts']} answers", "dim")
        for e in stage.news
    ]
    reached, lost, stuck, _ = (stage.counts[kind] for kind in _VERBS)
    total = f"{stage.answers:,} answers: {reached:,} skills mastered, {lost:,} lost, {stuck:,} times stuck."
    left_out = "".join(f" {count:,} left out as {cause}." for cause, count in stage.left_out.items())
    return Group(grid, *lines, Text(total + left_out, "bold"))
