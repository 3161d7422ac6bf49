// What every page needs: elements whose text stays text, and requests that fail with a sentence.

/** Strings among `children` become text nodes. Names that start with "on" add listeners. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.filter((child) => child !== false && child != null));
  return made;
}

/** Like fetch, with `json` for a body. It throws an Error with the server's reason and `status`. */
export async function request(url, { json, ...options } = {}) {
  if (json !== undefined) {
    const headers = { "Content-Type": "application/json" };
    options = { method: "POST", headers, body: JSON.stringify(json), ...options };
  }
  const reply = await fetch(url, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw Object.assign(new Error("The server does not answer; is it still running?"), { status: 0 });
  });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server failed (${reply.status}).`), { status: reply.status });
}
