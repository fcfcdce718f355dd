// A student's recent answers, and how they compare with what was predicted.

import { html, svg } from "../dom.js";
import { day, percent, signed, skillWords } from "../words.js";

const ANSWERS_LISTED = 8;
const ERRORS_DRAWN = 48;
const NOTABLE_ERROR = 0.1;

export function signedError({ signed_error, recent }) {
  const verdict =
    Math.abs(signed_error) < NOTABLE_ERROR ? "about as predicted" : `${signed_error > 0 ? "better" : "worse"} than predicted`;
  const bar = ({ score, p_correct }, place) =>
    svg("path", {
      class: score < p_correct ? "under" : "over",
      d: `M${4 + 7.5 * place} 22v${(21 * (p_correct - score)).toFixed(1)}`,
    });
  return html(
    "section",
    { id: "errors" },
    html("h3", {}, "Score minus prediction", html("small", {}, `${signed(signed_error)}, ${verdict}`)),
    svg(
      "svg",
      { viewBox: "0 0 360 44", role: "img", "aria-label": "Score minus prediction, answer by answer" },
      svg("path", { class: "axis", d: "M0 22H360" }),
      recent.slice(-ERRORS_DRAWN).map(bar),
    ),
  );
}

export function recentAnswers({ recent, titles }) {
  const result = (score) => ({ 0: "✗ wrong", 1: "✓ right" })[score] ?? percent(score);
  const row = ({ item_id, skill, score, p_correct, timestamp }) =>
    html(
      "tr",
      {},
      html(
        "td",
        {},
        html("span", {}, Object.hasOwn(titles, item_id) ? titles[item_id] : item_id),
        html("small", {}, [skill && skillWords(skill), timestamp && day(timestamp)].filter(Boolean).join(" · ")),
      ),
      html("td", {}, percent(p_correct)),
      html("td", { class: score < p_correct ? "under" : "over" }, result(score)),
    );
  const headings = ["Recent answers", "Predicted", "Result"].map((text) => html("th", { scope: "col" }, text));
  return html(
    "table",
    { id: "recent" },
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, recent.slice(-ANSWERS_LISTED).reverse().map(row)),
  );
}
