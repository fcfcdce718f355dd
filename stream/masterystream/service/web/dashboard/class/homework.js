// The group's homework, and who has finished each.

import { button, html } from "../dom.js";
import { here, link, studentLink } from "../place.js";
import { dueWords, progressWords } from "../student/goals.js";
import { counted, listed, skillWords } from "../words.js";
import { naturally } from "./choosing.js";
import { studentNames } from "./labels.js";
import { isPartial, studentPages } from "./paging.js";

const SKILLS_NAMED = 8;

/** Each assignment with its students' goals: open ones first, by their dates. */
function assignments(goals) {
  const byKey = Map.groupBy(goals, ({ goal_id, skills, policy }) => JSON.stringify([goal_id, skills, policy]));
  const isOver = (some) => some.every(({ state }) => state === "completed");
  const due = ([{ due }]) => due ?? "never";
  return [...byKey].sort(([, a], [, b]) => isOver(a) - isOver(b) || due(a).localeCompare(due(b)));
}

function roll(title, goals, names) {
  const name = ({ student_id }) => names.get(student_id) ?? student_id;
  const entry = (goal) =>
    html(
      "li",
      { "data-key": goal.student_id },
      html("a", { href: studentLink(goal.student_id, goal.stuck[0] ?? goal.plateaued[0] ?? goal.remaining[0]) }, name(goal)),
      html("small", { class: goal.stuck.length + goal.plateaued.length > 0 && "under" }, progressWords(goal)),
    );
  const sorted = goals.toSorted((a, b) => b.stuck.length - a.stuck.length || naturally(name(a), name(b)));
  return goals.length > 0 && html("div", { "data-key": title }, html("h3", {}, title), html("ul", {}, sorted.map(entry)));
}

function assignment([key, goals], names, mayTeach, openId) {
  const [{ goal_id, skills, policy, due }] = goals;
  const [finished, open] = ["completed", "open"].map((wanted) => goals.filter(({ state }) => state === wanted));
  const more = skills.length > SKILLS_NAMED ? [counted(skills.length - SKILLS_NAMED, "more skill")] : [];
  const isOpen = goal_id === openId;
  const others = names.size - goals.length;
  return html(
    "article",
    { class: "card", "data-key": key },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, html("a", { href: link({ goal: isOpen ? "" : goal_id }), "aria-expanded": String(isOpen) }, goal_id)),
      html("small", {}, dueWords({ due, policy, state: open.length ? "open" : "completed" })),
      html("strong", {}, `${finished.length} of ${goals.length} finished`),
    ),
    html("p", {}, listed([...skills.slice(0, SKILLS_NAMED).map(skillWords), ...more])),
    isOpen &&
      mayTeach &&
      html(
        "div",
        { class: "buttons" },
        others > 0 && button(`Set for the other ${others}`, "assignToAll", { goal_id, skills, policy, due }),
        button("Withdraw", "withdraw", { goal_id }),
      ),
    isOpen && [roll("Not finished", open, names), roll("Finished", finished, names)],
  );
}

export function homeworkPage({ homework, page, mayTeach }) {
  if (!homework) {
    return [html("p", { class: "card" }, "Homework is set for a group, and this is a course. Groups come from your platform's rosters.")];
  }
  const names = studentNames(page.students);
  const sorted = assignments(homework.goals);
  const openId = here().goal ?? sorted[0]?.[1][0].goal_id;
  const all = sorted.map((each) => assignment(each, names, mayTeach, openId));
  return [
    html(
      "section",
      { id: "homework", class: "scroll", tabindex: -1 },
      html(
        "div",
        { class: "heading" },
        mayTeach && button("Set homework", "openAssignment"),
        isPartial(page) && html("small", {}, "Counts are of the students on this page."),
        html("nav", { "aria-label": "More students" }, studentPages(page)),
      ),
      all.length ? all : html("p", { class: "card" }, "No homework is set."),
    ),
  ];
}
