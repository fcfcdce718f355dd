// Searching and sorting students and skills.

import { html } from "../dom.js";
import { here } from "../place.js";
import { nameOf } from "../words.js";

const FEWEST_STUDENTS = 3; // one student's bad day does not make a skill the class's weakest

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** With no capitals or accents, which people leave out when they search. */
const folded = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");

export const contains = (text, part = "") => folded(text).includes(folded(part.trim()));

/** Those whose name or id holds the text, by name. */
export const matching = (students, text) =>
  students
    .filter((student) => contains(nameOf(student), text) || contains(student.student_id, text))
    .sort((a, b) => naturally(nameOf(a), nameOf(b)));

export const inNeed = ({ states }) => states.stuck + states.struggling + states.plateaued;

const figure = ({ p_skill, students }) => (p_skill ?? 2) + (students < FEWEST_STUDENTS ? 1 : 0);

const ORDERS = new Map([
  ["", { name: "Course order", compare: () => 0 }],
  ["weakest", { name: "Weakest first", compare: (a, b) => figure(a) - figure(b) }],
  ["need", { name: "Most in need", compare: (a, b) => inNeed(b) - inNeed(a) }],
  ["name", { name: "By name", compare: (a, b) => naturally(a.skill, b.skill) }],
]);

/** The summaries that the address asks for, in its order. */
export function chosenSkills(summaries) {
  const { filter, sort } = here();
  const { compare } = ORDERS.get(sort) ?? ORDERS.get("");
  return summaries
    .filter(({ skill }) => contains(skill, filter))
    .sort((a, b) => (sort ? 0 : (b.skill === filter) - (a.skill === filter)) || compare(a, b));
}

export function skillControls() {
  const label = "Find a skill";
  const option = ([value, { name }]) => html("option", { value }, name);
  return html(
    "div",
    { class: "controls" },
    html("input", { type: "search", "data-part": "filter", placeholder: label, "aria-label": label }),
    html("select", { "data-part": "sort", "aria-label": "Order of skills" }, [...ORDERS].map(option)),
  );
}
