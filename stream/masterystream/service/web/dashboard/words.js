import { html } from "./dom.js";

// Each state has a sign and a name as well as a colour.
export const STATES = {
  mastered: { sign: "✓", name: "Mastered" },
  learning: { sign: "↗", name: "Learning" },
  too_little_evidence: { sign: "?", name: "Too little evidence" },
  struggling: { sign: "▼", name: "Struggling" },
  stuck: { sign: "!", name: "Stuck" },
  plateaued: { sign: "=", name: "Plateaued" },
  unlocked: { sign: "→", name: "Unlocked" },
};

export const REASONS = {
  continue: "The skill in hand is not mastered yet.",
  new_skill: "A new skill, whose prerequisites are mastered.",
  resume: "Back to a skill that was begun earlier.",
  prerequisite: "A step back to a weak prerequisite of the skill they are stuck on.",
  review: "A mastered skill has faded.",
  confirm: "Earlier work suggests mastery, and one answer will confirm it.",
  requested: "The platform asked for this skill.",
  all_mastered: "Every skill is mastered.",
  no_eligible_item: "The catalog has no item to give.",
};

export const percent = (share) => `${Math.round(100 * share)}%`;

const grouped = new Intl.NumberFormat("en").format;

export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;

const sign = (state) => html("span", { class: "sign", "aria-hidden": true }, STATES[state].sign);

export const badge = (state) => html("span", { class: `chip ${state}` }, sign(state), STATES[state].name);

export function evidence({ p_skill, low, high, attempts }) {
  const interval = low === null ? "" : ` (${percent(low)} to ${percent(high)})`;
  return `${percent(p_skill)}${interval} after ${counted(attempts, "answer")}`;
}
