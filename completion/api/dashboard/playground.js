// Asking for one suggestion, and showing how it came about.

import { ask, byId, element, quiet, table } from "./page.js";

let latest = 0;

function explanation(made, before) {
  const { usage } = made;
  const heading = (text) => element("h3", "", text);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const sources = made.context.map((each) => [each.path, each.tokens, each.reason]);
  const parts = made.prompt.map(({ text, is_marker }) =>
    is_marker ? element("mark", "", text) : text,
  );
  return [
    heading("Suggestion"),
    made.text
      ? element("pre", "suggestion", line, element("mark", "", made.text))
      : quiet(`None. ${made.empty_reason}`),
    ...(made.stopped_by
      ? [
          quiet(
            `It stopped because ${made.stopped_by}. Confidence ${made.confidence.toFixed(2)}. ` +
              `${usage.cached_tokens} tokens came from the cache, ${usage.prefilled_tokens} ` +
              `were computed in ${Math.round(usage.prefill_ms)} ms, and ` +
              `${usage.generated_tokens} written in ${Math.round(usage.decode_ms)} ms.`,
          ),
        ]
      : []),
    heading("Context"),
    sources.length ? table(["File", "Tokens", "Why"], sources) : quiet("None."),
    ...made.notes.map(quiet),
    heading(`Prompt (${made.format}, ${usage.prompt_tokens} tokens)`),
    element("pre", "prompt", ...parts),
  ];
}

export function startPlayground(onAnswer) {
  const [form, code, shown] = ["playground", "code", "explanation"].map(byId);
  code.selectionStart = code.value.length;

  async function suggest(event) {
    event.preventDefault();
    const own = ++latest;
    const prefix = code.value.slice(0, code.selectionStart);
    const suffix = code.value.slice(code.selectionEnd);
    shown.replaceChildren(quiet("Asking the model…"));
    const parts = await ask("v1/explain", { prefix, suffix, filepath: byId("path").value }).then(
      (made) => explanation(made, prefix),
      (error) => [element("p", "error", error.message)],
    );
    if (own === latest) {
      shown.replaceChildren(...parts);
      onAnswer();
    }
  }

  form.addEventListener("submit", suggest);
  code.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      void suggest(event);
    }
  });
}
