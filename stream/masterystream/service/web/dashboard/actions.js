// What buttons and forms do. An action gets its element's values and the data on show.
// One that returns a promise has changed something, and the page is then updated.

import * as api from "./api.js";
import { openAssignment, readAssignment } from "./class/assigning.js";
import { matching } from "./class/choosing.js";
import { $ } from "./dom.js";
import { VISITOR, forgetListing } from "./load.js";
import { causeOf, isRefusal, notify } from "./messages.js";
import { amend, here, studentLink } from "./place.js";

const SETTINGS_DONE = {
  mastered: "is marked as mastered",
  unlocked: "no longer holds them back",
  reset: "starts afresh",
  auto: "is judged by their answers again",
};

/** The last change, while it is not known whether the server took it. */
let unsure;

/**
 * `send` gets an event id, which stays the same until the server has answered, so the change counts once
 * however often it is tried. `key` tells one change from another.
 */
async function save(key, send, done) {
  if (unsure?.key !== key) unsure = { key, send, done, eventId: crypto.getRandomValues(new Uint32Array(2)).join("-") };
  try {
    const isApplied = await send(unsure.eventId);
    unsure = undefined;
    notify(isApplied ? done : "The server has it, and will show it once it has caught up.", isApplied ? "done" : "queued");
  } catch (error) {
    if (isRefusal(error)) unsure = undefined;
    const [outcome, advice] = unsure ? ["may not have been", " Trying again is safe: it counts once."] : ["was not", ""];
    notify(`That ${outcome} saved. ${causeOf(error)}${advice}`, "fault", Boolean(unsure));
  }
}

const saveGoal = (group, { goal_id, ...fields }) =>
  save(`goal ${goal_id}`, () => api.setGoal(group, goal_id, fields), `“${goal_id}” is set.`);

export const ACTIONS = {
  dismiss: () => notify(),

  retry: () => unsure && save(unsure.key, unsure.send, unsure.done),

  async signIn(form) {
    api.signIn(form.token.value);
    form.reset();
    forgetListing();
  },

  /** Someone who is not in this class can still be opened by their whole id. */
  openMatch(form, { page }) {
    const typed = $("find").value.trim();
    if (typed) location.hash = studentLink(matching(page?.students ?? [], typed)[0]?.student_id ?? typed);
  },

  setSkill({ skill, state }) {
    const { student } = here();
    if (state === "reset" && !confirm(`Start ${skill} afresh? Their answers so far will no longer count for it.`)) return;
    const send = (event_id) => api.setSkill(student, skill, { state, event_id });
    return save(JSON.stringify([student, skill, state]), send, `${skill} ${SETTINGS_DONE[state]}.`);
  },

  openAssignment: (values, shown) => openAssignment(shown),

  closeAssignment: () => $("assign").close(),

  assign(form, { which, homework }) {
    const goal = readAssignment(form, which, homework);
    if (!goal) return;
    $("assign").close();
    amend({ goal: goal.goal_id });
    return saveGoal(which.id, goal);
  },

  assignToAll: (goal, { which }) => saveGoal(which.id, goal),

  withdraw({ goal_id }, { which }) {
    if (!confirm(`Withdraw “${goal_id}” from everyone in ${which.id}? Their answers still count.`)) return;
    amend({ goal: null });
    return save(`clear ${goal_id}`, () => api.clearGoal(which.id, goal_id), `“${goal_id}” is withdrawn.`);
  },

  // The rest are for the demo's visitor.

  answer({ score, item_id, skill }, { which, student }) {
    const send = (event_id) => {
      const common = { student_id: VISITOR, timestamp: new Date().toISOString() };
      const isNewHere = which?.kind === "group" && !student?.groups.includes(which.id);
      const joining = isNewHere ? [{ ...common, type: "group.joined", event_id: `${event_id}-join`, group_id: which.id }] : [];
      const item = item_id ? { item_id } : { item_id: `Question ${(student?.sequence ?? 0) + 1}`, skills: [skill] };
      const course_id = which?.kind === "course" ? which.id : null;
      return api.record([...joining, { ...common, ...item, event_id, course_id, score }]);
    };
    return save(JSON.stringify([item_id, skill, score, student?.sequence]), send);
  },

  startAgain() {
    amend({ skill: null });
    return save("erase", () => api.erase(VISITOR));
  },
};
