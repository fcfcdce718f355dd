// How states, figures and dates are put to a teacher.

import { html } from "./dom.js";

// The API's states, and two shades of them. Each has a sign and a name as well as a colour.
export const STATES = {
  mastered: { sign: "✓", name: "Mastered" },
  review_due: { sign: "↻", name: "Needs review" },
  nearly: { sign: "↑", name: "Nearly there" },
  learning: { sign: "↗", name: "Learning" },
  too_little_evidence: { sign: "?", name: "Too early to say" },
  struggling: { sign: "▼", name: "Struggling" },
  stuck: { sign: "!", name: "Stuck" },
  plateaued: { sign: "=", name: "Plateaued" },
  unlocked: { sign: "→", name: "Let past" },
  placed: { sign: "»", name: "Placed past" },
};

/** A figure that is on the other side of the criterion from its verdict gets a word of its own. */
export function stateOf({ state, review_due, p_skill, criterion, decided_by }) {
  if (state === "mastered" && review_due && decided_by !== "teacher") return "review_due";
  return state === "learning" && p_skill >= criterion ? "nearly" : state;
}

const SLIPPED = 0.05; // below its criterion, a mastered skill's figure is no longer what the verdict rests on

export const hasSlipped = ({ p_skill, criterion }) => p_skill < criterion - SLIPPED;

export const percent = (share) => `${Math.round(100 * share)}%`;

const grouped = new Intl.NumberFormat("en").format;

export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;

const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric" });

export function day(time) {
  const date = DATE.format(new Date(time));
  return date === DATE.format(new Date()) ? "today" : date;
}

export const className = ({ id }) => id || "No course";

export const nameOf = ({ name, student_id }) => name ?? student_id;

/** A skill whose name is a bare number would read as a figure among other words. */
export const skillWords = (skill) => (/^[\d.]+$/.test(skill) ? `skill ${skill}` : skill);

const sign = (state) => html("span", { "aria-hidden": "true" }, STATES[state].sign);

export const badge = (state) => html("span", { class: `chip ${state}` }, sign(state), STATES[state].name);
