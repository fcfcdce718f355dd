// One student: the next task and why, a curve for each skill, and the recent answers.

import { html, svg } from "./dom.js";
import { link } from "./place.js";
import { REASONS, badge, counted, evidence, percent, signed } from "./words.js";

const ANSWERS_LISTED = 8;
const ERRORS_DRAWN = 48;
const NOTABLE_ERROR = 0.1;

function nextTask({ item_id, skill, p_correct, reason }, mayAnswer) {
  const answer = (score, text) => html("button", { "data-score": score }, text);
  return html(
    "section",
    { class: "task" },
    html("h3", {}, "Next task"),
    html("strong", {}, item_id ?? skill ?? "Nothing to give"),
    item_id !== null && html("p", {}, `${skill} · ${percent(p_correct)} chance of a right answer`),
    html("p", { class: "why" }, REASONS[reason]),
    mayAnswer && skill !== null && html("div", {}, answer(1, "Answer it right"), answer(0, "Answer it wrong")),
  );
}

/** The belief after each of the last answers, its present interval, and the criterion as a dashed line. */
function curve(standing, trail) {
  const x = (place) => 114 - 10 * (trail.length - 1 - place);
  const y = (p) => (41 - 38 * p).toFixed(1);
  const { low, high, criterion, p_skill, state } = standing;
  return svg(
    "svg",
    { class: `curve ${state}`, viewBox: "0 0 122 44", role: "img", "aria-label": trail.map(percent).join(", ") },
    svg("path", { class: "criterion", d: `M0 ${y(criterion)}H122` }),
    low !== null && svg("path", { class: "interval", d: `M114 ${y(low)}V${y(high)}` }),
    svg("polyline", { points: trail.map((p, place) => `${x(place)},${y(p)}`).join(" ") }),
    svg("circle", { cx: 114, cy: y(p_skill), r: 3 }),
  );
}

function skills({ skills, trails }) {
  const row = (standing) =>
    html(
      "li",
      {},
      html(
        "div",
        {},
        html("strong", {}, standing.skill),
        badge(standing.state),
        html("small", { title: `Signed error ${signed(standing.signed_error)}` }, evidence(standing)),
      ),
      curve(standing, trails[standing.skill]),
    );
  return html(
    "section",
    {},
    html("h3", {}, "Belief in each skill", html("small", {}, "dashed line: mastery")),
    html("ul", { class: "skills" }, skills.map(row)),
  );
}

function signedError({ signed_error, recent }) {
  const verdict =
    Math.abs(signed_error) < NOTABLE_ERROR
      ? "about as predicted"
      : `${signed_error > 0 ? "better" : "worse"} than predicted`;
  const bar = ({ score, p_correct }, place) =>
    svg("path", {
      class: score < p_correct ? "under" : "over",
      d: `M${4 + 7.5 * place} 22v${(21 * (p_correct - score)).toFixed(1)}`,
    });
  return html(
    "section",
    {},
    html("h3", {}, "Signed error", html("small", {}, `${signed(signed_error)}, ${verdict}`)),
    svg(
      "svg",
      { class: "errors", viewBox: "0 0 360 44", role: "img", "aria-label": "Score minus prediction, answer by answer" },
      svg("path", { class: "axis", d: "M0 22H360" }),
      recent.slice(-ERRORS_DRAWN).map(bar),
    ),
  );
}

function recentAnswers({ recent }) {
  const result = (score) => ({ 0: "✗ wrong", 1: "✓ right" })[score] ?? percent(score);
  const row = ({ item_id, skill, score, p_correct, timestamp }) =>
    html(
      "tr",
      { title: [skill, timestamp && new Date(timestamp).toLocaleString()].filter(Boolean).join(", ") },
      html("td", {}, item_id),
      html("td", {}, percent(p_correct)),
      html("td", { class: score < p_correct ? "under" : "over" }, result(score)),
    );
  const headings = ["Recent answers", "Predicted", "Result"].map((text) => html("th", { scope: "col" }, text));
  return html(
    "table",
    { class: "recent" },
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, recent.slice(-ANSWERS_LISTED).reverse().map(row)),
  );
}

/** `student` is null for one who has answered nothing. */
export function studentView(id, student, task, mayAnswer) {
  const heading = html(
    "div",
    { class: "heading" },
    html("h2", {}, id),
    html("small", {}, student ? counted(student.sequence, "answer") : "No answers yet"),
    html("a", { href: link({ student: null }) }, "Close"),
  );
  const history = student ? [skills(student), signedError(student), recentAnswers(student)] : [];
  return [heading, nextTask(task, mayAnswer), ...history];
}
