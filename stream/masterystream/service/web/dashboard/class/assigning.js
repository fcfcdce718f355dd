// The form that sets homework. It is built once when opened, so updates never disturb it.

import { $, button, html } from "../dom.js";
import { counted, percent } from "../words.js";
import { contains } from "./choosing.js";

const field = (text, control) => html("label", {}, text, control);

const chosen = (form) => new FormData(form).getAll("skill");

function choice({ skill, p_skill, states }) {
  const standing = p_skill === null ? "not begun" : `${percent(p_skill)}, ${states.mastered} mastered`;
  const box = html("input", { type: "checkbox", name: "skill", value: skill, "aria-label": skill });
  return html("label", {}, box, html("span", {}, skill), html("small", {}, standing));
}

export function openAssignment({ summary, which }) {
  const search = html("input", { type: "search", placeholder: "Find a skill", "aria-label": "Find a skill" });
  const choices = html("div", { class: "choices" }, summary.skills.map(choice));
  const all = html("button", { type: "button" }, "Tick all shown");
  const count = html("small", {}, "No skill chosen");
  const kinds = [html("option", { value: "" }, "Practice"), html("option", { value: "place" }, "Placement test")];
  const form = html(
    "form",
    { "data-submit": "assign" },
    html("h2", {}, `Set homework for ${which.id}`),
    field("Name", html("input", { name: "goal", required: "", maxlength: 200, autocomplete: "off" })),
    html("div", { class: "pair" }, field("Due", html("input", { name: "due", type: "date" })), field("Kind", html("select", { name: "policy" }, kinds))),
    html("div", { class: "pair" }, search, all),
    choices,
    html("p", { class: "under", role: "alert" }),
    html("div", { class: "buttons" }, count, button("Cancel", "closeAssignment"), html("button", { class: "primary" }, "Set it")),
  );
  const update = () => {
    for (const label of choices.children) label.hidden = !contains(label.control.value, search.value);
    count.textContent = `${counted(chosen(form).length, "skill")} chosen`;
  };
  form.addEventListener("input", update);
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  all.addEventListener("click", () => {
    for (const label of choices.children) label.control.checked ||= !label.hidden;
    update();
  });
  $("assign").replaceChildren(form);
  $("assign").showModal();
}

/** The goal that the form describes. If it is not complete, the form says why and there is none. */
export function readAssignment(form, which, homework) {
  const [name, skills] = [form.goal.value.trim(), chosen(form)];
  const goal_id = `${which.id}: ${name}`; // a student's other teachers have a "Week 3" too
  const isTaken = homework.goals.some((goal) => goal.goal_id === goal_id);
  const fault =
    (!name && "Give it a name.") ||
    (isTaken && "These students already have homework of that name. Choose another.") ||
    (!skills.length && "Tick at least one skill.");
  form.querySelector("[role=alert]").textContent = fault || "";
  const due = form.due.value ? new Date(`${form.due.value}T23:59:59`).toISOString() : null;
  return fault ? undefined : { goal_id, skills, due, policy: form.policy.value || null };
}
