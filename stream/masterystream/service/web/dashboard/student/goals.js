// A student's homework, and the words for how far they have got.

import { html } from "../dom.js";
import { counted, day, listed, skillWords } from "../words.js";

export function dueWords({ due, policy, state }) {
  const isLate = due && state === "open" && new Date(due) < new Date();
  const when = due && `${isLate ? "was due" : "due"} ${day(due)}`;
  return [policy === "place" && "placement test", when].filter(Boolean).join(", ");
}

export function progressWords({ skills, policy, state, mastered, plateaued, placed, stuck, answers }) {
  if (policy === "place") {
    if (state === "open") return `${counted(answers, "answer")} so far`;
    return `knows ${new Set([...placed, ...mastered]).size} of ${counted(skills.length, "skill")}`;
  }
  return [
    `${mastered.length} of ${skills.length} mastered`,
    stuck.length && `stuck on ${listed(stuck.map(skillWords))}`,
    plateaued.length && `plateaued on ${listed(plateaued.map(skillWords))}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** The open goals, and the last few that were finished. */
export function goalsSection({ goals }) {
  const inState = (wanted) => goals.filter(({ state }) => state === wanted);
  const entry = (goal) =>
    html(
      "li",
      {},
      html("strong", {}, goal.goal_id),
      html("small", {}, [goal.state === "completed" && "finished", progressWords(goal), dueWords(goal)].filter(Boolean).join(" · ")),
    );
  const entries = [...inState("open"), ...inState("completed").slice(-3)].map(entry);
  return goals.length > 0 && html("section", { id: "goals" }, html("h3", {}, "Homework"), html("ul", {}, entries));
}
