// The class's side of the dashboard: a tab for each page, and the page that the address names.

import * as api from "../api.js";
import { $, html } from "../dom.js";
import { causeOf } from "../messages.js";
import { here, link } from "../place.js";
import { showReview } from "../review.js";
import { gridPage } from "./grid.js";
import { homeworkPage } from "./homework.js";
import { skillsPage } from "./skills.js";

/** The review is drawn once when its tab is opened, and the same element is kept from then on. */
function contentPage() {
  if ($("content")) return [$("content")];
  const container = html("section", { id: "content", class: "scroll" }, "Loading");
  showReview(container, api.get).catch((error) => container.replaceChildren(`${causeOf(error)} Open this page again.`));
  return [container];
}

// `draw` gives a page's sections from the loaded data, and from the data as last drawn.
const PAGES = [
  { view: undefined, name: "Students", draw: gridPage },
  { view: "skills", name: "Skills", draw: skillsPage },
  { view: "homework", name: "Homework", draw: homeworkPage },
  { view: "content", name: "Content", draw: contentPage, needsNoClass: true, isFor: ({ role }) => role !== "teacher" },
];

function nobody(which) {
  const [title, hint] =
    which?.kind === "group"
      ? ["Nobody is in this group yet", "Its students appear here once your platform has sent the roster."]
      : ["No answers yet", "Students appear here as their answers arrive."];
  return html("section", { class: "card" }, html("h2", {}, title), html("p", {}, hint));
}

export function classView(data, before) {
  const place = here();
  const pages = PAGES.filter(({ isFor }) => isFor?.(data.me) ?? true);
  const current = pages.find(({ view }) => view === place.view) ?? pages[0];
  const tab = (page) =>
    html("a", { href: link({ view: page.view, find: null }), "aria-current": page === current && "page" }, page.name);
  const isEmpty = !data.page || !(data.page.students.length || place.find || place.after);
  const sections = isEmpty && !current.needsNoClass ? [nobody(data.which)] : current.draw(data, before);
  return [html("nav", { id: "tabs", "aria-label": "Pages" }, pages.map(tab)), ...sections];
}
