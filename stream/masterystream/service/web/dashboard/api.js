// The dashboard reads the public API and nothing else. Addresses are relative, for a proxy's prefix.

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const signIn = (token) => sessionStorage.setItem("token", token);

async function call(path, query, body) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      // A header holds bytes, so the token goes as UTF-8.
      ...(token && { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` }),
    },
    signal: AbortSignal.timeout(15_000),
  });
  const content = await reply.json();
  if (!reply.ok) throw new Problem(reply.status, content.detail);
  return content;
}

// Ids go in the query, because a browser rewrites a path that holds "." or "..".
export const courses = () => call("courses", {});

export const coursePage = (id, after) => call("courses/-/students", { exact_id: id, after });

export const nextTask = async (id, course_id) => (await call("students/-/next", { exact_id: id, course_id })).tasks[0];

export const student = (id) =>
  call("students/-", { exact_id: id }).catch((error) => {
    if (error.status === 404) return null;
    throw error;
  });

export const answer = (fields) => call("answers", { wait: true }, fields);
