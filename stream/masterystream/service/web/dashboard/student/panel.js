// One student's panel.

import { html } from "../dom.js";
import { here, studentLink } from "../place.js";
import { counted, day, nameOf } from "../words.js";
import { recentAnswers, signedError } from "./answers.js";
import { goalsSection } from "./goals.js";
import { chosenSkill, skillsSection } from "./skills.js";
import { taskSection } from "./task.js";

function heading(title, details) {
  const close = html("a", { href: studentLink(null) }, "Close");
  return html("div", { class: "heading" }, html("h2", {}, title), close, html("small", {}, details.filter(Boolean).join(" · ")));
}

export function studentView(data) {
  const { student, isVisitor, mayTeach } = data;
  const { student: id, skill } = here();
  if (!student) {
    return isVisitor ? [heading(id, ["No answers yet"]), taskSection(data)] : [heading("No such student", [id])];
  }
  const { name, sequence, timestamp, course_id, recent, skills } = student;
  const work = sequence ? `${counted(sequence, "answer")}${timestamp ? `, the last ${day(timestamp)}` : ""}` : "No answers yet";
  return [
    heading(nameOf(student), [name && id, course_id, work]),
    skill !== undefined && chosenSkill(student, skill, mayTeach),
    taskSection(data),
    goalsSection(student),
    skills.length > 0 && skillsSection(student),
    ...(recent.length ? [signedError(student), recentAnswers(student)] : []),
  ];
}
