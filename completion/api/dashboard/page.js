// Building the page, and asking the server. Text only ever becomes text nodes.

export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Puts a new field in its place, as undo and redo would bring back what the old one held. */
export function resetField(id) {
  const fresh = /** @type {HTMLInputElement} */ (byId(id).cloneNode(true));
  fresh.value = fresh.defaultValue;
  byId(id).replaceWith(fresh);
}

/** The server's sentences put commands between backticks. */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));

export const quiet = (text) => element("p", "quiet", ...prose(text));

export function table(headings, rows) {
  const cell = (tag, content, column) => {
    const made = element(tag, "", content ?? "–");
    // On a narrow screen, each cell stands on a line of its own behind this.
    made.dataset.heading = headings[column];
    return made;
  };
  const row = (tag, cells) => element("tr", "", ...cells.map((each, at) => cell(tag, each, at)));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
}

export async function ask(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body && JSON.stringify(body),
    signal,
  });
  const answer = await reply.json();
  if (!reply.ok) {
    throw Object.assign(new Error(answer.error.message), { status: reply.status });
  }
  return answer;
}
