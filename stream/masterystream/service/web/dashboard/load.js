// Fetches all that the address asks for.

import * as api from "./api.js";
import { amend, here } from "./place.js";

export const VISITOR = "you";

const STUDENTS_PER_PAGE = 200;
const LISTING_KEPT = 10_000; // milliseconds

let listing;

export function forgetListing() {
  listing = undefined;
}

/** Counting every class's students is the dearest read of all, so the list is kept for a while. */
async function listClasses() {
  if (listing?.classes.length && performance.now() < listing.expiry) return listing;
  const [me, { groups }] = await Promise.all([api.get("me"), api.get("groups")]);
  const { courses, demo } = me.role === "teacher" ? { courses: [], demo: false } : await api.get("courses");
  const classes = [
    ...groups.map(({ group_id, students }) => ({ kind: "group", id: group_id, students })),
    ...courses.map(({ course_id, students }) => ({ kind: "course", id: course_id, students })),
  ];
  return (listing = { me, demo, classes, expiry: performance.now() + LISTING_KEPT });
}

/** The class that the address names. If it names none, one is chosen and written there, so that it stays. */
function chosenClass(place, classes, student) {
  const kind = ["group", "course"].find((each) => each in place);
  if (kind) {
    const named = { kind, id: place[kind], students: 0 };
    return classes.find((each) => each.kind === kind && each.id === named.id) ?? named;
  }
  const isTheirs = ({ kind, id }) => (kind === "group" ? student.groups.includes(id) : id === (student.course_id ?? ""));
  const largest = (kind) => classes.filter((each) => each.kind === kind).sort((a, b) => b.students - a.students)[0];
  const chosen = (student && classes.find(isTheirs)) || (largest("group") ?? largest("course"));
  if (chosen) amend({ [chosen.kind]: chosen.id });
  return chosen;
}

/** What to ask about a class. One that fits a page is searched in the browser. */
function classQueries(place, which) {
  const onPage = { after: place.after, limit: STUDENTS_PER_PAGE };
  const isSearch = place.find && which.students > STUDENTS_PER_PAGE;
  return {
    students: { ...(isSearch ? { search: place.find.trim() } : onPage), brief: true },
    skills: place.view === "skills" ? {} : onPage,
    ...(place.view === "homework" && which.kind === "group" && { goals: onPage }),
  };
}

/** One after another, since the first leaves the students ready on the server for the rest. */
async function loadClass(which, queries) {
  const replies = {};
  for (const [part, query] of Object.entries(queries)) replies[part] = await api.ofClass(which, part, query);
  return { page: replies.students, summary: replies.skills, homework: replies.goals };
}

/** A student's task is from their own course. The visitor has none until they answer, so takes the class's. */
function loadTasks(place, which, student, isVisitor) {
  if (!isVisitor) return student && api.nextTasks(place.student, {});
  const course_id = which?.kind === "course" ? which.id : null;
  return api.nextTasks(VISITOR, { course_id, skills: place.practise });
}

/** With `kept`, the last result, the class is not fetched again unless the address asks for more of it. */
export async function load(kept) {
  const place = here();
  const [{ me, demo, classes }, student] = await Promise.all([listClasses(), place.student && api.student(place.student)]);
  const which = chosenClass(place, classes, student);
  const isVisitor = demo && place.student === VISITOR;
  const queries = which && classQueries(place, which);
  const asked = JSON.stringify([which?.kind, which?.id, queries]);
  const [{ page, summary, homework }, next] = await Promise.all([
    asked === kept?.asked ? kept : which ? loadClass(which, queries) : {},
    loadTasks(place, which, student, isVisitor),
  ]);
  const mayTeach = me.role !== "reader";
  return { hash: location.hash, me, mayTeach, demo, classes, which, asked, page, summary, homework, student, next, isVisitor };
}
