// What the page says of its connection, and of the user's last change. Neither message goes until it is untrue.

import { Problem, isSignedIn } from "./api.js";
import { $, button, html, show } from "./dom.js";

let updatedAt;

const say = (id, text) => show($(id), [text && new Text(text)].filter(Boolean));

function setStatus(text, kind, explanation) {
  say("status", text);
  $("status").className = kind;
  say("outage", explanation);
}

export function causeOf(error) {
  if (error instanceof Problem) return error.message;
  return error.name === "TimeoutError" ? "The server is not answering." : "The server cannot be reached.";
}

export function reportLive(demo) {
  updatedAt = new Date();
  setStatus(demo ? "Live demo" : "Live", "live");
}

function reportStale(cause) {
  const since = updatedAt ? `What you see is from ${updatedAt.toLocaleTimeString()}. ` : "";
  setStatus("Not updating", "fault", `${since}${cause} This page keeps trying.`);
}

/** A known cause says more, so it stays. */
export function reportSlow() {
  if ($("status").className !== "fault") reportStale("The server is slow to answer.");
}

export const isRefusal = (error) => error.status < 500;

export function reportFault(error) {
  if (error.status === 401) {
    setStatus("Locked", "fault", isSignedIn() && "That link or token has expired, or is wrong. Ask for a new one.");
  } else if (isRefusal(error)) {
    setStatus("Not available", "fault", error.message);
  } else {
    reportStale(causeOf(error));
  }
}

/** `kind` is done, queued or fault. With no text the notice goes. */
export function notify(text, kind, mayRetry) {
  $("notice").className = kind ?? "";
  show($("notice"), text ? [html("span", {}, text), mayRetry && button("Try again", "retry"), button("Dismiss", "dismiss")] : []);
}
