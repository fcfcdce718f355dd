"""What an evaluation says in sentences. Any that states a finding is made from the figures."""

from collections.abc import Iterator

import polars as pl
from scipy.special import ndtri

from masterystream.offline.evaluation import yardstick
from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.evaluation.intervals import FEWEST_STUDENTS, Z
from masterystream.offline.evaluation.leakage import is_notable
from masterystream.offline.evaluation.students import FEWEST_ANSWERS
from masterystream.offline.evaluation.tables import NO_GROUP
from masterystream.offline.pages.tables import interval, printable
from masterystream.offline.pages.wording import counted, left_out

FEW_STUDENTS = 30

CRITERION = (
    "A criterion is the p_skill that mastery asks for: the chance of a right answer to a usual item of the "
    "skill. For bkt it is the chance that the skill is known."
)
ANSWERS_NEEDED = (
    "Answers needed is a mean over the same students' skills in every row: those that any rule masters. "
    "One still short of mastery when the log ends counts its answers and one more, so the figure is a floor."
)
OFF = (
    f"A skill is off if its mean p_skill is over {yardstick.OFF_BY} from the mean of those answers. "
    f"It takes {yardstick.FEWEST_PAIRS} of them, from {yardstick.FEWEST_STUDENTS} students, to tell."
)


def scope(found: Findings) -> str:
    scored = f"Answers scored: {found.answers:,}. Students scored: {found.students:,}."
    return " ".join([scored, *left_out(found.skipped)])


def warnings(found: Findings) -> Iterator[str]:
    yield from found.warnings
    if found.students < FEWEST_STUDENTS:
        yield "Too few students were scored to give intervals, so take these figures as rough."
    elif found.students < FEW_STUDENTS:
        yield f"Fewer than {FEW_STUDENTS} students were scored, so take these figures as rough."
    if found.auc is None:
        yield "The scored answers are all right or all wrong, so there is no AUC."
    if found.by_skill.is_empty():
        yield "No scored answer names a skill, so mastery is not judged. A catalog can give the skills."


def best(found: Findings) -> str:
    """Which model predicts best, and whether the paired differences bear that out."""
    first, (second, *rest) = found.best_model, found.models[1:].to_dicts()
    if first == found.model and is_notable(found.share_fitted_on):
        return (
            f"{first} has the lowest log loss, but it was fitted on these answers, so that names no winner."
        )
    if second["log_loss_difference_low"] is None:
        return f"{first} has the lowest log loss, but this log cannot tell that from luck."
    if close := [row["model"] for row in (second, *rest) if (row["log_loss_difference_low"] or 0) <= 0]:
        return f"{first} has the lowest log loss, but is not clearly better than {', '.join(close)}."
    ends = interval(second["log_loss_difference_low"], second["log_loss_difference_high"], ".3f")
    return (
        f"{first} predicts best, clearly so against every other model. The next is {second['model']}, "
        f"whose log loss is higher by {second['log_loss_difference']:.3f} ({ends})."
    )


def misjudged(found: Findings) -> str:
    uncorrected, corrected = found.signed_error.to_dicts()
    if not corrected["students"]:
        return f"No scored student has {FEWEST_ANSWERS} answers, which is too few to tell."
    said = (
        f"Of {counted(corrected['students'], 'student')} with {FEWEST_ANSWERS} answers or more, "
        f"{found.model} misjudges {corrected['misjudged'] or 'none'} by more than luck explains."
    )
    if found.model == found.population_model:
        return said
    count = uncorrected["misjudged"] or "none"
    return f"{said} The population model, {found.population_model}, misjudges {count}."


def groups(found: Findings) -> str:
    """The groups whose gap is beyond luck, with Bonferroni's correction for their number."""
    judged = found.by_group.drop_nulls("gap_low")
    if judged.is_empty():
        return "No group has enough students to tell whether it is misjudged."
    reach = (pl.col("gap_high") - pl.col("gap_low")) / 2 * -ndtri(0.025 / judged.height) / Z
    named = [
        f"{printable(group or NO_GROUP)} is {'under' if gap > 0 else 'over'}rated by {abs(gap):.3f}"
        for group, gap in judged.filter(pl.col("gap").abs() > reach).select("group", "gap").rows()
    ]
    if not named:
        return "No group's scores differ from its predictions by more than luck explains."
    return f"By more than luck explains, {'; '.join(named)}."
