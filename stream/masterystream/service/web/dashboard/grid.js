// The class: who needs help, and the grid of students by skills.

import { html } from "./dom.js";
import { here, link } from "./place.js";
import { STATES, badge, counted, evidence, percent } from "./words.js";

const SKILLS_A_PAGE = 24;
const MOST_URGENT = 4;

const firstSkill = () => Number(here().skill) || 0;

export const skillsShown = ({ skills }) => skills.slice(firstSkill(), firstSkill() + SKILLS_A_PAGE);

const studentLink = (id, ...content) =>
  html(
    "a",
    { href: link({ student: id }), "data-student": id, "aria-current": id === here().student && "true" },
    ...content,
  );

/** Each student's worst skill: the stuck come first, then the lowest beliefs. */
function inNeed(students) {
  const urgency = (standing) => (standing.stuck ? 1 : 0) - standing.p_skill;
  const worstFirst = (a, b) => urgency(b) - urgency(a);
  return students
    .flatMap(({ student_id, skills }) =>
      skills
        .filter(({ state }) => state === "stuck" || state === "struggling")
        .sort(worstFirst)
        .slice(0, 1)
        .map((standing) => ({ student_id, ...standing })),
    )
    .sort(worstFirst);
}

function helpCard({ student_id, skill, state, p_skill, attempts }) {
  const card = studentLink(
    student_id,
    html("strong", {}, student_id),
    badge(state),
    html("span", { class: "skill" }, skill),
    html("small", {}, `${percent(p_skill)} after ${counted(attempts, "answer")}`),
  );
  return html("li", {}, card);
}

function help(students, partial) {
  const needy = inNeed(students);
  const all = here().help === "all";
  const toggle = html("a", { href: link({ help: all ? null : "all" }) }, all ? "Show fewer" : `Show all ${needy.length}`);
  return html(
    "section",
    { id: "help" },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, "Needs help now"),
      partial && html("small", {}, "among the students on this page"),
      needy.length > MOST_URGENT && toggle,
    ),
    needy.length
      ? html("ul", {}, (all ? needy : needy.slice(0, MOST_URGENT)).map(helpCard))
      : html("p", { class: "card" }, "Nobody is stuck or struggling."),
  );
}

// There are thousands of cells, so each is one element.
function cell(standing, earlier) {
  if (!standing) return html("td", { class: "unbegun", "aria-label": "Not begun" });
  const { state, p_skill, attempts } = standing;
  const label = `${STATES[state].name}: ${evidence(standing)}`;
  const fresh = earlier && earlier.get(standing.skill)?.attempts !== attempts;
  const attributes = { class: fresh ? `${state} fresh` : state, "aria-label": label, title: label };
  return html("td", attributes, `${STATES[state].sign} ${percent(p_skill)}`);
}

const bySkill = (students) =>
  new Map(students.map(({ student_id, skills }) => [student_id, new Map(skills.map((s) => [s.skill, s]))]));

function table(skills, students, before) {
  const [rows, earlier] = [bySkill(students), bySkill(before)];
  const heading = (skill) => {
    const done = [...rows.values()].filter((row) => row.get(skill)?.mastered).length;
    const label = `${done} of ${rows.size} have mastered it`;
    const bar = html("progress", { value: done, max: rows.size, title: label, "aria-label": label });
    return html("th", { scope: "col" }, html("span", { title: skill }, skill), bar);
  };
  const row = ([id, standings]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", title: id }, studentLink(id, id)),
      skills.map((skill) => cell(standings.get(skill), earlier.get(id))),
    );
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Student"), skills.map(heading))),
    html("tbody", {}, [...rows].map(row)),
  );
}

function pages(page) {
  const step = (text, changes) => html("a", { href: link(changes) }, text);
  const nextSkill = firstSkill() + SKILLS_A_PAGE;
  return html(
    "nav",
    { "aria-label": "Pages" },
    here().after != null && step("First students", { after: null }),
    page.next_after !== null && step("Next students", { after: page.next_after }),
    firstSkill() > 0 && step("Earlier skills", { skill: Math.max(0, firstSkill() - SKILLS_A_PAGE) }),
    nextSkill < page.skills.length && step("Later skills", { skill: nextSkill }),
  );
}

/** `before` is the page as last shown, so that the cells which have changed stand out. */
export function classView(page, total, before) {
  const { students, skills } = page;
  if (!students.length) {
    const hint = "Students appear here as their answers arrive, on the answers topic or by POST /v1/answers.";
    return [html("section", { class: "card" }, html("h2", {}, "No answers yet"), html("p", {}, hint))];
  }
  const partial = here().after != null || page.next_after !== null;
  const who = partial ? `${students.length} of ${counted(total, "student")}` : counted(students.length, "student");
  const title = `${who}, ${counted(skills.length, "skill")}`;
  const grid = html(
    "section",
    { id: "grid", class: "card" },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, title),
      html("ul", { class: "legend" }, Object.keys(STATES).map((state) => html("li", {}, badge(state)))),
    ),
    html("div", { class: "scroll" }, table(skillsShown(page), students, before?.students ?? [])),
    html(
      "div",
      { class: "heading" },
      html("small", {}, "Each figure is the chance of answering a typical item of the skill correctly."),
      pages(page),
    ),
  );
  return [help(students, partial), grid];
}
