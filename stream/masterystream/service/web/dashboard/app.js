// Keeps the page up to date, and passes on what the user does.

import { ACTIONS } from "./actions.js";
import * as api from "./api.js";
import { partInView } from "./class/grid.js";
import { $ } from "./dom.js";
import { clear, draw } from "./draw.js";
import { forgetListing, load } from "./load.js";
import { isRefusal, reportFault, reportLive, reportSlow } from "./messages.js";
import { amend, here, studentLink } from "./place.js";

const SHORTEST_PAUSE = 1_000; // milliseconds
const LONGEST_PAUSE = 8_000;
const PAUSE_PER_LOAD = 5; // a large class is asked for less often, so that the agents keep their time
const SLOW_AFTER = 3_000;

let shown = {};
let latestTurn = 0;
let timer;
let lastPart;
let isActing = false;

/** A link's token leaves the address at once, so that it is not shared or bookmarked with it. */
function takeToken() {
  const { token } = here();
  if (token === undefined) return;
  api.signIn(token);
  amend({ token: null });
  forgetListing();
  shown = {};
}

/** `isMove` is true when only the address has changed, so that the class on show will do for now. */
async function refresh(isMove = false) {
  clearTimeout(timer);
  takeToken();
  const [turn, started] = [++latestTurn, performance.now()];
  const watchdog = setTimeout(() => turn === latestTurn && reportSlow(), SLOW_AFTER);
  const data = await load(isMove ? shown : undefined).catch((error) => ({ error }));
  clearTimeout(watchdog);
  if (turn !== latestTurn) return;

  const isLocked = data.error?.status === 401;
  const pause = data.error ? 0 : Math.min(PAUSE_PER_LOAD * (performance.now() - started), LONGEST_PAUSE);
  if (!document.hidden && !isLocked) timer = setTimeout(refresh, Math.max(pause, SHORTEST_PAUSE));
  $("sign-in").hidden = !isLocked;
  if (data.error) return fail(data.error, isLocked);
  if (!isMove || data.asked !== shown.asked) reportLive(data.demo);
  if (Object.keys(data).some((name) => data[name] !== shown[name])) draw(data, shown);
  shown = data;
}

function fail(error, isLocked) {
  reportFault(error);
  if (!isRefusal(error)) return;
  clear(isLocked);
  shown = {};
  if (isLocked) $("sign-in").token.focus();
}

/** One change at a time, and none on what an earlier one has outdated. */
async function act(name, values) {
  if (isActing) return;
  const saving = ACTIONS[name](values, shown);
  if (!saving) return;
  isActing = true;
  document.body.ariaBusy = "true";
  try {
    await saving;
    await Promise.race([refresh(), new Promise((resolve) => setTimeout(resolve, SHORTEST_PAUSE))]);
  } finally {
    isActing = false;
    document.body.ariaBusy = null;
  }
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-click]");
  const isDoubleClick = detail > 1;
  if (button && !isDoubleClick) act(button.dataset.click, JSON.parse(button.dataset.values));
  if (target.matches("#grid td")) {
    const { key: skill } = target.closest("table").rows[0].cells[target.cellIndex].dataset;
    location.hash = studentLink(target.parentElement.dataset.key, skill);
  }
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.target.dataset.submit, event.target);
});

// A field with `data-part` holds that part of the address.
document.addEventListener("input", ({ target }) => {
  const { part } = target.dataset;
  if (target === $("classes")) location.hash = target.value;
  if (!part) return;
  const leaves = { find: { view: null, student: null, skill: null }, filter: { column: null }, sort: { column: null } };
  amend({ [part]: target.value || null, ...leaves[part] });
  refresh(true);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && here().student && !$("assign").open) location.hash = studentLink(null);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches("#grid tbody a")) {
    event.preventDefault();
    const links = [...document.querySelectorAll("#grid tbody a")];
    links[links.indexOf(event.target) + step]?.focus();
  }
});

function followScrolling() {
  const [part, isCurrent] = [partInView().join(), shown.hash === location.hash];
  if (part !== lastPart && isCurrent) draw(shown, shown);
  lastPart = part;
}

document.addEventListener("scroll", followScrolling, { capture: true });
addEventListener("resize", followScrolling);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", () => refresh(true));
refresh();
