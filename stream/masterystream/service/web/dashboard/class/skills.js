// How the class stands on each skill.

import { html } from "../dom.js";
import { link } from "../place.js";
import { counted, percent } from "../words.js";
import { chosenSkills, inNeed, skillControls } from "./choosing.js";

const HEADINGS = ["Skill", "Class average", "Begun", "Mastered", "Need help"];

function row(summary) {
  const { skill, p_skill, students, states } = summary;
  const inGrid = link({ view: null, filter: skill, column: null });
  const bar = html("progress", { value: p_skill, "aria-hidden": "true" });
  return html(
    "tr",
    { "data-key": skill },
    html("th", { scope: "row" }, html("a", { href: inGrid }, skill)),
    html("td", {}, p_skill === null ? "–" : [bar, percent(p_skill)]),
    [students, states.mastered].map((count) => html("td", {}, count)),
    html("td", { class: inNeed(summary) > 0 && "under" }, inNeed(summary)),
  );
}

export function skillsPage({ summary }) {
  const skills = chosenSkills(summary.skills);
  const who = `${summary.next_after === null ? "" : "the first "}${counted(summary.students, "student")}`;
  const table = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, HEADINGS.map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, skills.map(row)),
  );
  const note =
    "The average is the chance of a right answer on a typical item, among those who have begun. " +
    "Those who need help are stuck, struggling or have plateaued.";
  return [
    html(
      "section",
      { id: "skills", class: "card", tabindex: -1 },
      html("div", { class: "heading" }, html("h2", {}, `${counted(skills.length, "skill")}, ${who}`), skillControls()),
      skills.length ? html("div", { id: "figures", class: "scroll" }, table) : html("p", { role: "status" }, "No such skill."),
      html("small", {}, note),
    ),
  ];
}
