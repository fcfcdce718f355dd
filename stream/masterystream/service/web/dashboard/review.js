// The review of items and skills, as GET /v1/items gives it: the worst first, and the learning curves.

import { html, svg } from "./dom.js";

const ROWS_AT_FIRST = 12;
const MORE_ROWS = 200;
const [LEFT, RIGHT, TOP, BOTTOM] = [36, 210, 8, 108]; // of a curve's plotted area
const TICKS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter();
const percent = formatter({ style: "percent" });
const signed = (places) =>
  formatter({ signDisplay: "exceptZero", minimumFractionDigits: places, maximumFractionDigits: places });
const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;

const ITEM_COLUMNS = [
  ["Students", "students", whole],
  ["Mean score", "mean_score", percent],
  ["Difficulty", "difficulty", signed(1)],
  ["Discrimination", "discrimination", signed(1)],
];
const SKILL_COLUMNS = [
  ["Students", "students", whole],
  ["Items", "items", whole],
  ["First score", "start", percent],
  ["Slope", "slope", signed(2)],
  ["Practice needed", "practice_needed", whole],
  ["Mastered", "share_mastered", percent],
  ["Stuck", "share_stuck", percent],
];

function figure(row, key, format) {
  if (row[key] == null) return ["–"];
  const [low, high] = [row[`${key}_low`], row[`${key}_high`]];
  const hasWidth = low != null && format(low) !== format(high);
  return [format(row[key]), hasWidth && html("small", {}, ` ${format(low)} to ${format(high)}`)];
}

const chips = (row, flags) => row.flags.map((name) => html("span", { class: "flag" }, flags.get(name).label));

/** Fills `list` a part at a time, as a course can have tens of thousands of items. Gives the button for more. */
function inParts(list, rows, draw, thing) {
  const button = html("button", { type: "button" });
  const add = (count) => {
    const shown = list.childElementCount;
    list.append(...rows.slice(shown, shown + count).map(draw));
    const left = rows.length - list.childElementCount;
    button.textContent = `Show more (${counted(left, thing)} left)`;
    button.hidden = !left;
  };
  button.addEventListener("click", () => add(MORE_ROWS));
  add(ROWS_AT_FIRST);
  return button;
}

function tableCard({ title, thing, rows, columns, name, note }, flags) {
  const flagged = rows.filter((row) => row.flags.length).length;
  const legend = [...flags.values()].flatMap(({ flag, label, meaning, advice }) => {
    const count = rows.filter((row) => row.flags.includes(flag)).length;
    return count ? [html("li", {}, html("b", {}, `${whole(count)} ${label}.`), ` ${meaning} ${advice}`)] : [];
  });
  const headings = [title.slice(0, -1), "Flags", ...columns.map(([heading]) => heading)];
  const body = html("tbody", {});
  const line = (row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name(row)),
      html("td", {}, chips(row, flags)),
      columns.map(([, key, format]) => html("td", {}, figure(row, key, format))),
    );
  const head = html("thead", {}, html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text))));
  return html(
    "section",
    { class: "card" },
    html("h2", {}, `${title}: ${whole(flagged)} of ${whole(rows.length)} flagged`),
    html("ul", {}, legend),
    html("div", { class: "scroll", tabindex: 0 }, html("table", {}, head, body)),
    inParts(body, rows, line, thing),
    html("p", {}, html("small", {}, note)),
  );
}

function curve(skill, points, flags) {
  const last = Math.max(5, points.at(-1).answer);
  const most = Math.max(...points.map(({ students }) => students));
  const x = (answer) => LEFT + 6 + ((RIGHT - LEFT - 12) * Math.log(answer)) / Math.log(last);
  const y = (share) => BOTTOM - share * (BOTTOM - TOP);
  const ticks = TICKS.filter((tick, place) => tick <= last && (last <= 100 || place % 3 === 0));
  const dot = ({ answer, observed, students }) =>
    svg("circle", { cx: x(answer), cy: y(observed), r: 1.2 + 2.3 * Math.sqrt(students / most) });
  return html(
    "figure",
    {},
    html("figcaption", {}, html("b", {}, html("bdi", {}, skill.skill)), " ", chips(skill, flags)),
    svg(
      "svg",
      { viewBox: "0 0 216 126", role: "img", "aria-label": `Learning curve of ${skill.skill}` },
      [0, 0.5, 1].flatMap((share) => [
        svg("path", { d: `M${LEFT} ${y(share)}H${RIGHT}` }),
        svg("text", { class: "share", x: LEFT - 4, y: y(share) + 3 }, percent(share)),
      ]),
      ticks.map((tick) => svg("text", { x: x(tick), y: 122 }, String(tick))),
      points.map(dot),
      svg("polyline", { points: points.map(({ answer, fitted }) => `${x(answer)},${y(fitted)}`).join(" ") }),
    ),
  );
}

function curvesCard(review, flags) {
  const points = Map.groupBy(review.curves, ({ skill }) => skill);
  const skills = review.skills.filter(({ skill }) => points.has(skill));
  const grid = html("div", { class: "curves" });
  const note =
    "The mean score at a student's first, second and later answers. The dots are what happened. " +
    "The line is the curve for the same students on the same items. " +
    "The two part where quick students leave early, or where later items are harder or easier.";
  return html(
    "section",
    { class: "card" },
    html("h2", {}, "Learning curves"),
    grid,
    inParts(grid, skills, (skill) => curve(skill, points.get(skill.skill), flags), "curve"),
    html("p", {}, html("small", {}, note)),
  );
}

function reviewView(review) {
  if (!review.items.length) {
    const when = "The app reviews its items and skills each time that it learns from its answers.";
    return [html("section", { class: "card" }, html("h2", {}, "No review yet"), html("p", {}, when))];
  }
  const flags = new Map(review.flags.map((each) => [each.flag, each]));
  const made = review.made_at ? `, on ${new Date(review.made_at).toLocaleString()}` : "";
  const scope = `Reviewed ${counted(review.answers, "answer")} of ${counted(review.students, "student")}${made}.`;
  const items = {
    title: "Items",
    thing: "item",
    rows: review.items,
    columns: ITEM_COLUMNS,
    name: ({ item_id, title, skills }) => [
      html("bdi", {}, title ? `${title} (${item_id})` : item_id),
      html("small", {}, html("bdi", {}, skills.join(", "))),
    ],
    note:
      "From each student's first answer to an item. Difficulty: 0 is the usual item, and higher is harder. " +
      "Discrimination is how much better strong students do than weak ones: 1 is the usual item, and 0 is no better.",
  };
  const skills = {
    title: "Skills",
    thing: "skill",
    rows: review.skills,
    columns: SKILL_COLUMNS,
    name: ({ skill }) => html("bdi", {}, skill),
    note:
      "The slope is what practice adds: at 0.5, ten answers take a student from 60% to 83%. " +
      "Practice needed is the answers that it takes the curve to reach the criterion.",
  };
  const intervals = review.items.some(({ difficulty }) => difficulty != null) && " Small figures are 95% intervals.";
  return [
    html("p", {}, `${scope} ${review.false_alarms}`, intervals),
    ...review.warnings.map((warning) => html("p", { class: "warning" }, warning)),
    tableCard(items, flags),
    ...(review.skills.length ? [tableCard(skills, flags)] : []),
    ...(review.curves.length ? [curvesCard(review, flags)] : []),
  ];
}

/** Draws the latest review in `container`. `get` takes a path below v1/, and gives its JSON. */
export async function showReview(container, get) {
  container.replaceChildren(html("div", { class: "review" }, reviewView(await get("items"))));
}
