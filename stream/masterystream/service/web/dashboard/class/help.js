// Who needs help: each student's latest trouble, the most recent first.

import { html } from "../dom.js";
import { here, link, studentLink } from "../place.js";
import { badge, counted, day, percent, skillWords } from "../words.js";

const CARDS = 4;
const URGENCY = { stuck: 3, plateaued: 2, struggling: 1 };

const dayOf = ({ last_answered }) => (last_answered ? new Date(last_answered).setHours(0, 0, 0, 0) : 0);

const mostUrgentFirst = (a, b) => dayOf(b) - dayOf(a) || URGENCY[b.state] - URGENCY[a.state] || a.p_skill - b.p_skill;

const troubles = (students) =>
  students
    .flatMap(({ student_id, skills }) =>
      skills
        .filter(({ state }) => state in URGENCY)
        .sort(mostUrgentFirst)
        .slice(0, 1)
        .map((standing) => ({ student_id, ...standing })),
    )
    .sort(mostUrgentFirst);

function card({ student_id, skill, state, p_skill, attempts, last_answered }, name) {
  const isOpen = student_id === here().student;
  return html(
    "li",
    { "data-key": student_id },
    html(
      "a",
      { href: studentLink(student_id, skill), "aria-current": isOpen && "true" },
      html("strong", {}, name),
      html("span", { class: "skill", title: skill }, skillWords(skill)),
      html("span", {}, badge(state), ` ${percent(p_skill)}`),
      html("small", {}, last_answered && [html("time", {}, day(last_answered)), " · "], counted(attempts, "answer")),
    ),
  );
}

export function helpSection(students, names, isPartial) {
  const all = troubles(students);
  const isAll = here().help === "all";
  // A card that has the focus stays, even when others overtake it.
  const focused = document.activeElement.closest("#help li")?.dataset.key;
  const kept = all.slice(CARDS).filter(({ student_id }) => student_id === focused);
  const cards = isAll ? all : [...all.slice(0, CARDS - kept.length), ...kept];
  const toggle = html("a", { href: link({ help: isAll ? null : "all" }) }, isAll ? "Show fewer" : `Show all ${all.length}`);
  return html(
    "section",
    { id: "help", tabindex: -1 },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, "Needs help"),
      html("small", {}, isPartial ? "latest work first, on this page" : "latest work first"),
      all.length > CARDS && toggle,
    ),
    all.length
      ? html("ul", {}, cards.map((trouble) => card(trouble, names.get(trouble.student_id))))
      : html("p", { class: "card" }, "Nobody is stuck or struggling."),
  );
}
