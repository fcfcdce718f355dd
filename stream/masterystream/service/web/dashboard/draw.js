// Puts loaded data on the page, and moves the focus and the scrolling when the user has gone somewhere.

import { classView } from "./class/view.js";
import { $, html, show } from "./dom.js";
import { VISITOR } from "./load.js";
import { address, here, studentLink } from "./place.js";
import { studentView } from "./student/panel.js";
import { className } from "./words.js";

let lastPlace = {};
let opener; // what had the focus when the student was opened
let rowInView;

function drawHeader({ classes, which, demo }) {
  const valueOf = ({ kind, id }) => address({ [kind]: id });
  const listed = !which || classes.includes(which) ? classes : [...classes, which];
  const options = (kind, label) => {
    const some = listed.filter((each) => each.kind === kind);
    const option = (each) => html("option", { value: valueOf(each), "data-key": each.id }, className(each));
    return some.length > 0 && html("optgroup", { label, "data-key": kind }, some.map(option));
  };
  show($("classes"), [options("group", "Groups"), options("course", "Courses")]);
  $("classes").value = which && valueOf(which);
  $("classes").hidden = !which;
  $("join").hidden = !demo;
  $("join").href = studentLink(VISITOR);
}

const rowOf = (id) => [...document.querySelectorAll("#grid tbody tr")].find((row) => row.dataset.key === id);

/** The open student's row, and their cell for the skill in hand, are brought into view once. */
function revealRow({ student }, skill) {
  const [row, target] = [rowOf(student), JSON.stringify([student, skill])];
  if (row && target !== rowInView) {
    const column = [...document.querySelectorAll("#grid thead th")].findIndex((th) => skill && th.dataset.key === skill);
    row.cells[Math.max(column, 0)].scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  rowInView = row && target;
}

function follow(place, focused) {
  if (place.student && (place.student !== lastPlace.student || place.skill !== lastPlace.skill)) {
    if (!$("student").contains(focused)) opener = focused;
    $("student").scrollTop = 0;
    scrollTo(0, 0);
    $("student").focus({ preventScroll: true });
  } else if (!place.student && lastPlace.student && focused !== $("find")) {
    const isUsable = opener?.isConnected && opener.matches("#class a");
    (isUsable ? opener : (rowOf(lastPlace.student)?.querySelector("a") ?? $("class"))).focus();
  }
}

/** `before` is the data as last drawn, so that what has changed can stand out. */
export function draw(data, before) {
  const [place, focused] = [here(), document.activeElement];
  if (["after", "column", "sort", "group", "course", "find"].some((part) => place[part] !== lastPlace[part])) {
    document.querySelector(".scroll")?.scrollTo(0, 0);
  }
  drawHeader(data);
  show($("class"), classView(data, before));
  show($("student"), place.student ? studentView(data) : []);
  $("student").hidden = !place.student;
  for (const field of document.querySelectorAll("[data-part]")) {
    if (field !== focused) field.value = place[field.dataset.part] ?? "";
  }
  follow(place, focused);
  revealRow(place, data.isVisitor ? data.student?.recent.at(-1)?.skill : place.skill);
  lastPlace = place;
}

/** For when the data on show is no longer the user's to see, or not what the address names. */
export function clear(isLocked) {
  show($("class"), isLocked ? [] : [html("p", { class: "card" }, html("a", { href: "#" }, "Go to your classes"))]);
  show($("student"), []);
  $("student").hidden = $("classes").hidden = true;
  lastPlace = {};
}
