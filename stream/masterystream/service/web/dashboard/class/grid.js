// The grid of students by skills.

import { $, html } from "../dom.js";
import { here, studentLink } from "../place.js";
import { STATES, badge, className, counted, hasSlipped, percent, stateOf } from "../words.js";
import { chosenSkills, matching, skillControls } from "./choosing.js";
import { helpSection } from "./help.js";
import { labels, studentNames } from "./labels.js";
import { isPartial, pageLink, studentPages } from "./paging.js";

const SKILLS_PER_PAGE = 120;
const LONGEST_NAME = 56;
const LONGEST_SKILL = 42;
// Only cells near the view are made, since laying out all 20,000 of a large class is slow.
const ROWS_FILLED = 60; // before and after the first row in view
const NARROWEST_CELL = 74; // pixels, as in class.css
const STEP = 5;
const LONG = 14; // letters, past which names or skills get more room

/** A figure is shown where the verdict rests on it, and not for a teacher's word, a long run or a guess. */
function cellText(standing, state) {
  const { decided_by, p_skill, attempts } = standing;
  if (state === "mastered" && decided_by === "teacher") return "set";
  const isBasis = state === "mastered" ? !hasSlipped(standing) : state !== "too_little_evidence" && attempts;
  return isBasis ? percent(p_skill) : "";
}

// There are thousands of cells, so each is one element.
function cell(standing, earlier) {
  if (!standing) return html("td", { "aria-label": "Not begun" });
  const state = stateOf(standing);
  const { sign, name } = STATES[state];
  const text = cellText(standing, state);
  const label = `${name}${text && `, ${text}`}, after ${counted(standing.attempts, "answer")}`;
  const isFresh = earlier && earlier.get(standing.skill)?.attempts !== standing.attempts;
  return html("td", { class: isFresh ? `${state} fresh` : state, "aria-label": label, title: label }, `${sign} ${text}`);
}

const bySkill = (student) => student && new Map(student.skills.map((standing) => [standing.skill, standing]));

function heading({ skill, p_skill }, label) {
  const figure = p_skill === null ? "–" : percent(p_skill);
  return html("th", { scope: "col", "data-key": skill, title: skill }, html("span", {}, label), html("small", {}, figure));
}

/** The row at the top of the view and the columns to fill, in steps so that a little scrolling changes neither. */
export function partInView() {
  const { scrollTop = 0, scrollLeft = 0, scrollHeight = 1 } = $("cells") ?? {};
  const rows = $("cells")?.querySelector("tbody").rows.length ?? 0;
  const stepped = (count) => STEP * Math.ceil(count / STEP);
  return [stepped((rows * scrollTop) / (scrollHeight || 1)), stepped((scrollLeft + innerWidth) / NARROWEST_CELL)];
}

function table(columns, students, names, before) {
  const skills = columns.map(({ skill }) => skill);
  const [skillLabels, nameLabels] = [labels(skills, LONGEST_SKILL), labels([...names.values()], LONGEST_NAME)];
  const earlier = new Map(before.map((student) => [student.student_id, student]));
  const [open, [top, width]] = [here().student, partInView()];
  $("class").style.setProperty("--skills", Math.max(skills.length, 1));
  const row = (student, place) => {
    const { student_id: id } = student;
    const [standings, last, name] = [bySkill(student), bySkill(earlier.get(id)), names.get(id)];
    const link = html("a", { href: studentLink(id), "aria-current": id === open && "true" }, nameLabels.get(name));
    const filled = id === open ? skills : skills.slice(0, Math.abs(place - top) <= ROWS_FILLED ? width : 0);
    const cells = filled.map((skill) => cell(standings.get(skill), last));
    return html("tr", { "data-key": id }, html("th", { scope: "row", title: name }, link), cells);
  };
  const areLong = (texts) => [...texts].some((text) => text.length > LONG);
  const corner = html("th", { scope: "col" }, html("span", {}, "Student"), html("small", {}, "Class average"));
  return html(
    "table",
    { "data-long-names": areLong(names.values()) && "", "data-long-skills": areLong(skills.filter((s) => s.length > 2 * LONG)) && "" },
    html("thead", {}, html("tr", {}, corner, columns.map((each) => heading(each, skillLabels.get(each.skill))))),
    html("tbody", {}, students.map(row)),
  );
}

/** Only the states that are on the page. */
function legend(students) {
  const present = new Set(students.flatMap(({ skills }) => skills.map(stateOf)));
  const states = Object.keys(STATES).filter((state) => present.has(state));
  return html("ul", { class: "legend" }, states.map((state) => html("li", {}, badge(state))));
}

/** A search of a large class can meet skills that the summarised page has not. */
function allColumns({ page, summary }) {
  const known = new Map(summary.skills.map((each) => [each.skill, each]));
  const states = { stuck: 0, struggling: 0, plateaued: 0 };
  return page.skills.map((skill) => known.get(skill) ?? { skill, students: 0, p_skill: null, states });
}

export function gridPage(data, before) {
  const { page, which } = data;
  const { find, filter, column } = here();
  const [students, names] = [matching(page.students, find), studentNames(page.students)];
  const chosen = chosenSkills(allColumns(data));
  const first = column > 0 && column < chosen.length ? Number(column) : 0;
  const next = first + SKILLS_PER_PAGE;
  const share = (some, all, noun) => (some < all ? `${some} of ${counted(all, noun)}` : counted(some, noun));
  const total = isPartial(page) || find ? Math.max(which.students, page.students.length) : 0;
  const earlier = data.asked === before.asked ? before.page.students : [];
  const skillPages = [
    pageLink("Earlier skills", first > 0, { column: Math.max(0, first - SKILLS_PER_PAGE) }),
    pageLink("Later skills", next < chosen.length, { column: next }),
  ];
  const missing =
    (!students.length && `No such student in ${className(which)}.`) || (filter && !chosen.length && "No such skill.");
  const grid = html(
    "section",
    { id: "grid", class: "card", tabindex: -1 },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, `${share(students.length, total, "student")}, ${share(chosen.length, page.skills.length, "skill")}`),
      skillControls(),
    ),
    missing
      ? html("p", { role: "status" }, missing)
      : html("div", { id: "cells", class: "scroll" }, table(chosen.slice(first, next), students, names, earlier)),
    html(
      "div",
      { id: "grid-notes", class: "heading" },
      legend(students),
      !missing && html("small", {}, "Each figure is the chance of a right answer on a typical item."),
      html("nav", { "aria-label": "More of the grid" }, studentPages(page), chosen.length > SKILLS_PER_PAGE && skillPages),
    ),
  );
  return [!find && helpSection(page.students, names, isPartial(page)), grid];
}
