// Asking for one suggestion, and showing how it came about.

import { ask, byId, element, prose, quiet, resetField, table } from "./page.js";

const LINES_AFTER = 4;
let latest = 0;

function figures({ usage, unknown, confidence, threshold, text }) {
  const has = (name) => !unknown.includes(name);
  const written = `${has("generated_tokens") ? "" : "about "}${usage.generated_tokens}`;
  const sentences = [
    has("cached_tokens") && `${usage.cached_tokens} tokens came from the cache.`,
    has("prefill_ms") &&
      `${usage.prefilled_tokens} were computed in ${Math.round(usage.prefill_ms)} ms.`,
    `Tokens written: ${written}, in ${Math.round(usage.decode_ms)} ms.`,
  ];
  const names = {
    confidence: "confidence",
    cached_tokens: "cache reuse",
    prefill_ms: "prefill time",
  };
  const missing = Object.keys(names).filter((name) => !has(name));
  if (missing.length) {
    sentences.push(`The upstream did not give: ${missing.map((name) => names[name]).join(", ")}.`);
  }
  const gate = "The playground asks by hand, which skips the confidence gate.";
  const verdict =
    `Confidence is ${confidence.toFixed(2)} and the gate ${threshold.toFixed(2)}, so while ` +
    `typing this line would ${confidence < threshold ? "not be shown whole" : "be shown"}.`;
  return [
    quiet(sentences.filter(Boolean).join(" ")),
    quiet(has("confidence") && text ? `${gate} ${verdict}` : gate),
  ];
}

function explanation(made, before, after) {
  const { usage } = made;
  const heading = (text) => element("h3", "", text);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const rest = after.slice(made.replaces).split("\n").slice(0, LINES_AFTER).join("\n");
  const size = `${made.unknown.includes("prompt_tokens") ? "about " : ""}${usage.prompt_tokens}`;
  const sources = made.context.map((each) => [each.path, each.tokens, each.reason]);
  const parts = made.prompt.map(({ text, is_marker }) =>
    is_marker ? element("mark", "", text) : text,
  );
  return [
    heading("Suggestion"),
    made.text
      ? element("pre", "suggestion", line, element("mark", "", made.text), rest)
      : quiet(`None. ${made.empty_reason}`),
    ...(made.stopped_by ? [quiet(`It stopped because ${made.stopped_by}.`), ...figures(made)] : []),
    heading("Context"),
    sources.length ? table(["File", "Tokens", "Why"], sources) : quiet("None."),
    ...made.notes.map(quiet),
    heading(`Prompt (${made.format}, ${size} tokens)`),
    element("pre", "prompt", ...parts),
  ];
}

export function clearPlayground() {
  latest++;
  byId("explanation").replaceChildren();
  resetField("path");
  resetField("code");
}

export function startPlayground(onAnswer) {
  const [form, shown] = ["playground", "explanation"].map(byId);
  byId("code").selectionStart = byId("code").value.length;

  async function suggest(event) {
    event.preventDefault();
    const own = ++latest;
    const code = byId("code");
    const prefix = code.value.slice(0, code.selectionStart);
    const suffix = code.value.slice(code.selectionEnd);
    shown.replaceChildren(quiet("Asking the model…"));
    const parts = await ask("v1/explain", { prefix, suffix, filepath: byId("path").value }).then(
      (made) => explanation(made, prefix, suffix),
      (error) => [element("p", "error", ...prose(error.message))],
    );
    if (own === latest) {
      shown.replaceChildren(...parts);
      onAnswer();
    }
  }

  form.addEventListener("submit", suggest);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      void suggest(event);
    }
  });
}
