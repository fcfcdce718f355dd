// A student's skills: the state, figure and curve of each, and a teacher's overrides.

import { button, html, svg } from "../dom.js";
import { here, link } from "../place.js";
import { badge, counted, day, percent, skillWords, stateOf } from "../words.js";
import { figureIsJudged, verdictWords } from "./verdict.js";

const SKILLS_LISTED = 6;

/** The figure after each of the last answers. It ends on the present figure, which other work may have moved. */
function curve(standing, trail) {
  const { low, high, criterion, p_skill } = standing;
  const hasMoved = Math.abs(trail.at(-1) - p_skill) > 0.01;
  const points = [...(hasMoved ? trail : trail.slice(0, -1)), p_skill];
  const x = (place) => 114 - 9 * (points.length - 1 - place);
  const y = (p) => (41 - 38 * p).toFixed(1);
  return svg(
    "svg",
    { class: `curve ${stateOf(standing)}`, viewBox: "0 0 122 44", role: "img", "aria-label": points.map(percent).join(", ") },
    figureIsJudged(standing) && svg("path", { class: "criterion", d: `M0 ${y(criterion)}H122` }),
    low !== null && svg("path", { class: "interval", d: `M114 ${y(low)}V${y(high)}` }),
    svg("polyline", { points: points.map((p, place) => `${x(place)},${y(p)}`).join(" ") }),
    svg("circle", { cx: 114, cy: y(p_skill), r: 3 }),
  );
}

function evidence({ p_skill, p_known, attempts, last_answered }) {
  if (!attempts) return ["No answers"];
  const known = p_known === undefined ? "" : `, ${percent(p_known)} that they know it`;
  const when = last_answered ? ` · ${day(last_answered)}` : "";
  return [`${percent(p_skill)} chance of a right answer${known}`, html("br", {}), `${counted(attempts, "answer")}${when}`];
}

const standingView = (standing, trails, title) => [
  html("div", {}, title, badge(stateOf(standing)), html("small", {}, evidence(standing))),
  standing.attempts > 0 && curve(standing, trails[standing.skill]),
  html("p", { class: "why" }, verdictWords(standing)),
];

function overrides(skill, standing) {
  const set = (text, state) => button(text, "setSkill", { skill, state });
  const isSet = standing?.state === "unlocked" || (standing?.mastered && standing.decided_by === "teacher");
  return html(
    "div",
    { class: "buttons", role: "group", "aria-label": "Override" },
    isSet && set("Undo the override", "auto"),
    !standing?.mastered && set("Mark as mastered", "mastered"),
    !standing?.mastered && !isSet && set("Let them past", "unlocked"),
    standing?.attempts > 0 && set("Start afresh", "reset"),
  );
}

/** The skill that the address names, which the student need not have begun. */
export function chosenSkill({ skills, trails }, skill, mayTeach) {
  const standing = skills.find((each) => each.skill === skill);
  const title = html("strong", {}, skillWords(skill));
  return html(
    "section",
    { id: "chosen", class: "standing", tabindex: -1 },
    standing ? standingView(standing, trails, title) : html("div", {}, title, html("small", {}, "Not begun")),
    mayTeach && overrides(skill, standing),
  );
}

export function skillsSection({ skills, trails, recent }) {
  const isAll = here().skills === "all";
  const lastAnswer = new Map(recent.map(({ skill, sequence }) => [skill, sequence]));
  const latestFirst = (a, b) =>
    Date.parse(b.last_answered) - Date.parse(a.last_answered) || (lastAnswer.get(b.skill) ?? 0) - (lastAnswer.get(a.skill) ?? 0);
  const sorted = skills.toReversed().sort(latestFirst);
  const row = (standing) => {
    const title = html("a", { href: link({ skill: standing.skill }) }, skillWords(standing.skill));
    return html("li", { class: "standing", "data-key": standing.skill }, standingView(standing, trails, title));
  };
  const toggle = html("a", { href: link({ skills: isAll ? null : "all" }) }, isAll ? "Show fewer" : `Show all ${skills.length} skills`);
  return html(
    "section",
    { id: "standings" },
    html("h3", {}, "Skills, latest first", skills.every(figureIsJudged) && html("small", {}, "dashed line: mastery")),
    html("ul", {}, (isAll ? sorted : sorted.slice(0, SKILLS_LISTED)).map(row)),
    skills.length > SKILLS_LISTED && toggle,
  );
}
