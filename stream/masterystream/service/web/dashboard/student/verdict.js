// Why a skill has its state, and what is still needed, in sentences.

import { counted, percent, stateOf } from "../words.js";

/** The criterion applies to `p_known` under the model bkt, and otherwise to the figure on show. */
export const figureIsJudged = ({ p_known }) => p_known === undefined;

const bar = (standing) =>
  figureIsJudged(standing)
    ? `the ${percent(standing.criterion)} needed`
    : `the ${percent(standing.criterion)} chance of knowing it that is needed`;

const teacher = ({ set_by }) => set_by ?? "a teacher";

/** Why a skill was last judged mastered, or not. */
export const RULES = {
  criterion_met: (standing) => {
    const hasDipped = (standing.p_known ?? standing.p_skill) < standing.criterion;
    return `Reached ${bar(standing)}${hasDipped ? ", and has dipped since, but not by enough to undo that" : ""}.`;
  },
  long_right_run: () => "Mastered by a long run of right answers, which outweighs earlier misses.",
  fell_below_criterion: () => "Was mastered, until several wrong answers.",
  long_wrong_run: () => "Was mastered, until a run of wrong answers.",
  mostly_wrong: () => "Most recent answers were wrong.",
  recovered: () => "Was stuck, and has picked up.",
  long_practice: () => "Long practice has not brought mastery, so other skills come first for now.",
  earlier_configuration: () => "Mastered before the course or its model changed, and that stands.",
  teacher: (standing) => `Set by ${teacher(standing)}.`,
};

const ruled = (standing) => RULES[standing.decided_by]?.(standing);

const WHY = {
  mastered: (standing) => (standing.decided_by === "teacher" ? `Marked as mastered by ${teacher(standing)}.` : ruled(standing)),
  review_due: () => "Mastered earlier, but time or a wrong answer has lowered the figure, so a review is due.",
  nearly: (standing) => `The figure has reached ${bar(standing)}, but their own run of answers must bear it out.`,
  learning: (standing) => ruled(standing) ?? `${standing.criterion - standing.p_skill < 0.01 ? "Just" : "Still"} short of ${bar(standing)}.`,
  too_little_evidence: () => "Too few different items to judge by.",
  struggling: (standing) => ruled(standing) ?? "More likely to be wrong than right on a typical item.",
  stuck: RULES.mostly_wrong,
  plateaued: RULES.long_practice,
  unlocked: (standing) => `Let past by ${teacher(standing)}, without mastering it.`,
  placed: () => "A placement test says that they know it, so it is passed over.",
};

function record({ recent_results: results, attempts }) {
  if (!results.length) return null;
  const right = results.filter(Boolean).length;
  return `${right} right of ${attempts > results.length ? `the last ${counted(results.length, "new item")}` : results.length}.`;
}

function needed({ state, right_answers_needed: count }) {
  if (state === "mastered" || state === "placed") return null;
  if (count === null) return "Mastery is a long way off.";
  return `Needs about ${counted(Math.max(count, 1), "more right answer")}${count > 1 ? " in a row" : ""}.`;
}

/** A fresh start, or an override that has ended, explains a figure that the answers alone would not. */
const lastChange = ({ set_by, decided_by, state }) =>
  set_by && decided_by !== "teacher" && state !== "unlocked" && `Last changed by ${set_by}.`;

export const verdictWords = (standing) =>
  [WHY[stateOf(standing)](standing), record(standing), needed(standing), lastChange(standing)].filter(Boolean).join(" ");
