// The dashboard uses the public API and nothing else. Addresses are relative, for a proxy's prefix.

const TIMEOUT = 15_000; // milliseconds
const REPLIES_KEPT = 12;

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

const replies = new Map();

export const isSignedIn = () => sessionStorage.getItem("token") !== null;

export const signIn = (token) => sessionStorage.setItem("token", token.trim());

async function send(method, url, body) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(url, {
    method,
    body: JSON.stringify(body),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      // A header holds bytes, so the token goes as UTF-8.
      ...(token && { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` }),
    },
    signal: AbortSignal.timeout(TIMEOUT),
  });
  if (reply.ok) return reply;
  const isOurs = reply.headers.get("Content-Type") === "application/problem+json";
  throw new Problem(reply.status, isOurs ? (await reply.json()).detail : `The server's reply was ${reply.status}.`);
}

const urlOf = (path, query) =>
  `v1/${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;

/** A reply that has not changed is the very same object, so that nothing need be drawn again. */
export async function get(path, query = {}) {
  const url = urlOf(path, query);
  const [text, last] = [await (await send("GET", url)).text(), replies.get(url)];
  const latest = text === last?.text ? last : { text, content: JSON.parse(text) };
  replies.delete(url);
  replies.set(url, latest);
  if (replies.size > REPLIES_KEPT) replies.delete(replies.keys().next().value);
  return latest.content;
}

/** Whether the change has been applied, or only queued. */
async function change(method, path, query, body) {
  const reply = await send(method, urlOf(path, query), body);
  const { rejected, results } = reply.status === 200 ? await reply.json() : {};
  const rejection = rejected?.[0] ?? results?.find((result) => result.rejection)?.rejection;
  if (rejection) throw new Problem(400, rejection.message);
  return reply.status !== 202;
}

// Ids go in the query, because browsers rewrite a path that holds "." or "..", and proxies one with "%2F".

/** `part` is students, skills or goals. */
export const ofClass = ({ kind, id }, part, query) => get(`${kind}s/-/${part}`, { exact_id: id, ...query });

export const student = (id) =>
  get("students/-", { exact_id: id }).catch((error) => {
    if (error.status === 404) return null;
    throw error;
  });

export const nextTasks = (id, query) => get("students/-/next", { exact_id: id, ...query });

export const setSkill = (id, skill, setting) =>
  change("PUT", "students/-/skills/-", { exact_id: id, exact_skill: skill }, setting);

export const setGoal = (group, goal, fields) =>
  change("PUT", "groups/-/goals/-", { exact_id: group, exact_goal: goal }, fields);

export const clearGoal = (group, goal) => change("DELETE", "groups/-/goals/-", { exact_id: group, exact_goal: goal });

export const record = (records) => change("POST", "answers", { wait: true }, records);

export const erase = (id) => change("DELETE", "students/-", { exact_id: id });
