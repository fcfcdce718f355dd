// A student's next task and why. In the demo, the visitor can answer it.

import { button, html } from "../dom.js";
import { here } from "../place.js";
import { percent, skillWords } from "../words.js";

export const REASONS = {
  continue: "The skill in hand is not mastered yet.",
  new_skill: "A new skill, which they are ready for.",
  resume: "Back to a skill that was begun earlier.",
  prerequisite: "A step back to a weak prerequisite of the skill they are stuck on.",
  review: "A mastered skill has slipped.",
  confirm: "Earlier work suggests mastery, and one answer will confirm it.",
  requested: "This skill was asked for.",
  all_mastered: "Every skill is mastered.",
  no_eligible_item: "No item is known to give them.",
  placement: "A question of a placement test.",
  goal_completed: "That homework is finished.",
};

export const OBSTACLES = {
  no_items: () => "No item is known for this skill, so the choice of one is the platform's.",
  other_course: () => "This skill's items belong to another course.",
  locked: ({ blocked_by }) => `It is locked until they master ${blocked_by ? skillWords(blocked_by) : "what it builds on"}.`,
  excluded: () => "All of this skill's items were ruled out.",
};

function why(task) {
  const { reason, skill, goal_id, obstacle } = task;
  const cause = obstacle && skill !== null ? OBSTACLES[obstacle](task) : REASONS[reason];
  if (!goal_id) return cause;
  return `For the homework “${goal_id}”. ${["new_skill", "requested"].includes(reason) ? "" : cause}`;
}

function visitorControls({ item_id, skill, obstacle }, { page, student }) {
  const option = (each) => html("option", { value: each, "data-key": each }, each);
  const answer = (text, score) => button(text, "answer", { score, item_id, skill });
  const skills = [html("option", { value: "" }, "Whichever is recommended"), ...(page?.skills ?? []).map(option)];
  return [
    html("label", { id: "practise" }, "Skill", html("select", { "data-part": "practise" }, skills)),
    html(
      "div",
      { id: "answering", class: "buttons" },
      skill !== null && obstacle !== "locked" && [answer("Answer it right", 1), answer("Answer it wrong", 0)],
      student && button("Start again", "startAgain"),
    ),
  ];
}

export function taskSection(data) {
  const { next, page, isVisitor } = data;
  const task = { ...next.tasks[0] };
  // With no catalog a newcomer has no skill in hand, so the visitor begins on the class's first.
  if (isVisitor && task.reason === "no_eligible_item") task.skill ??= here().practise ?? page?.skills[0] ?? null;
  const { item_id, skill, p_correct } = task;
  const title = Object.hasOwn(next.titles, item_id) ? next.titles[item_id] : item_id;
  return html(
    "section",
    { id: "task", tabindex: -1 },
    html("h3", {}, "Next task"),
    html("strong", {}, title ?? (skill === null ? "Nothing to give" : `Practise ${skillWords(skill)}`)),
    item_id !== null && html("p", {}, `${skillWords(skill)} · ${percent(p_correct)} chance of a right answer`),
    html("p", { class: "why", "data-key": "why" }, why(task)),
    isVisitor && visitorControls(task, data),
  );
}
