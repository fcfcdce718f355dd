// Keeps the page up to date, and handles what the user does.

import * as api from "./api.js";
import { html, show } from "./dom.js";
import { classView, skillsShown } from "./grid.js";
import { here, link } from "./place.js";
import { studentView } from "./student.js";

const VISITOR = "you";
const SHORTEST_PAUSE = 1_000; // milliseconds
const COURSES_KEPT = 10_000;
const PAUSE_A_CELL = 0.5; // a large grid is asked for less often, so that the agents keep their time

const $ = (id) => document.getElementById(id);

let listing;
let shown = {};
let latestTurn = 0;
let timer;

/** Counting every course's students is the dearest read of all, so the list is kept for a while. */
async function listCourses() {
  if (!listing?.courses.length || performance.now() > listing.expiry) {
    listing = { ...(await api.courses()), expiry: performance.now() + COURSES_KEPT };
  }
  return listing;
}

async function load() {
  const place = here();
  const listed = listCourses();
  const courseId = place.course ?? (await listed).courses[0]?.course_id ?? "";
  const [{ courses, demo }, page, student, task] = await Promise.all([
    listed,
    api.coursePage(courseId, place.after ?? ""),
    place.student && api.student(place.student),
    place.student && api.nextTask(place.student, courseId),
  ]);
  const total = courses.find(({ course_id }) => course_id === courseId)?.students ?? 0;
  // With no catalog a newcomer has no skill in hand, so the demo's visitor begins on the class's first.
  if (demo && task?.reason === "no_eligible_item") task.skill ??= page.skills[0] ?? null;
  return { courses, demo, courseId, total, page, studentId: place.student, student, task };
}

/** Rows shift when a student joins, and the focus must stay with its student. */
function keepingFocus(redraw) {
  const { student } = document.activeElement.dataset;
  const list = document.activeElement.closest("section");
  redraw();
  if (student) linkTo(student, list)?.focus({ preventScroll: true });
}

const linkTo = (id, within) => [...(within?.querySelectorAll("a") ?? [])].find((a) => a.dataset.student === id);

function draw(now) {
  const { courses, demo, courseId, studentId } = now;
  const option = ({ course_id }) => html("option", { value: course_id }, course_id || "No course");
  show($("courses"), courses.map(option));
  $("courses").value = courseId;
  $("courses").hidden = !courses.length;
  $("join").hidden = !demo;
  $("join").href = link({ student: VISITOR });
  $("class").style.setProperty("--skills", skillsShown(now.page).length);
  keepingFocus(() => show($("class"), classView(now.page, now.total, shown.page)));
  show($("student"), studentId ? studentView(studentId, now.student, now.task, demo) : []);
  $("student").hidden = !studentId;
  if (studentId && studentId !== shown.studentId) $("student").focus();
  if (!studentId && shown.studentId) linkTo(shown.studentId, $("grid"))?.focus();
  shown = now;
}

function report(text, kind) {
  show($("status"), [new Text(text)]);
  $("status").className = kind;
}

function reportFault(error) {
  if (error.status === 401) {
    report(sessionStorage.token ? "That token was refused" : "Locked", "fault");
    $("sign-in").hidden = false;
    $("sign-in").token.focus();
  } else {
    report(error instanceof api.Problem ? error.message : "Cannot reach the server. Trying again.", "fault");
  }
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latestTurn;
  const loaded = await load().catch((error) => ({ error }));
  if (turn !== latestTurn) return;
  const cells = loaded.page?.students.reduce((sum, { skills }) => sum + skills.length, 0) ?? 0;
  const pause = SHORTEST_PAUSE + PAUSE_A_CELL * cells;
  if (!document.hidden && loaded.error?.status !== 401) timer = setTimeout(refresh, pause);
  if (loaded.error) return reportFault(loaded.error);
  $("sign-in").hidden = true;
  report(loaded.demo ? "Live demo" : "Live", "live");
  draw(loaded);
}

function answer(score) {
  const { studentId, courseId, task } = shown;
  const fields = {
    event_id: crypto.getRandomValues(new Uint32Array(2)).join("-"),
    student_id: studentId,
    item_id: task.item_id ?? task.skill,
    skills: task.item_id === null ? [task.skill] : null,
    course_id: courseId,
    score,
  };
  api.answer(fields).then(refresh, reportFault);
}

$("student").addEventListener("click", ({ target }) => {
  if (target.dataset.score) answer(Number(target.dataset.score));
});

$("courses").addEventListener("change", ({ target }) => {
  location.hash = new URLSearchParams({ course: target.value });
});

$("find").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = link({ student: event.target.student.value });
  event.target.reset();
});

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  api.signIn(event.target.token.value.trim());
  event.target.reset();
  refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && here().student) location.hash = link({ student: null });
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches("#grid tbody a")) {
    event.preventDefault();
    const links = [...document.querySelectorAll("#grid tbody a")];
    links[links.indexOf(event.target) + step]?.focus();
  }
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", refresh);
refresh();
