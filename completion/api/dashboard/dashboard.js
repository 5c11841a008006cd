// The server's state, refreshed only while the page can be seen.

import { bars, dots } from "./charts.js";
import { ask, byId, element, prose, quiet, resetField, table } from "./page.js";
import { clearPlayground, startPlayground } from "./playground.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 5000;
let timer;

const percent = (share) => `${Math.round(100 * share)}%`;
const size = (bytes) =>
  bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(2)} GiB` : `${Math.round(bytes / 2 ** 20)} MiB`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const items = (sentences) => sentences.map((sentence) => element("li", "", ...prose(sentence)));
const moment = (time) =>
  new Date(1000 * time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const widthOf = (id) => Math.max(byId(id).clientWidth, 240);

/** The two ends of a time axis, short enough for a phone: times of one day, or else dates. */
function span(samples) {
  const ends = [samples[0], samples.at(-1)].map(({ time }) => new Date(1000 * time));
  const isOneDay = ends[0].toDateString() === ends[1].toDateString();
  return ends.map((end) =>
    end.toLocaleString([], isOneDay ? { timeStyle: "short" } : { dateStyle: "short" }),
  );
}

function period(days) {
  if (Number.isInteger(days)) {
    return counted(days, "day");
  }
  const minutes = Math.ceil(Number((24 * 60 * days).toFixed(3)));
  return minutes % 60 ? counted(minutes, "minute") : counted(minutes / 60, "hour");
}

/** Between two values, it lies in proportion. */
function quantile(sorted, share) {
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

function models({ placement, activity }) {
  const rows = Object.entries(placement).flatMap(([role, about]) =>
    (about.replicas ?? [about]).map((each) => [
      each.replica ? `${role}, ${each.replica} on ${each.host}` : role,
      each.name,
      each.state,
      `${each.device} (${each.device_name})`,
      each.precision,
      each.nodes &&
        Object.entries(each.nodes)
          .map(([provider, count]) => `${count ?? "all"} on ${provider}`)
          .join(", "),
      each.canary_kl && Math.max(...Object.values(each.canary_kl)).toFixed(3),
    ]),
  );
  const headings = ["Role", "Model", "State", "Device", "Precision", "Nodes", "Canary KL"];
  return [
    rows.length ? table(headings, rows) : quiet("No model has been placed yet."),
    ...(activity ? [quiet(`${activity.label}: ${percent(activity.done / activity.total)}`)] : []),
  ];
}

function plan(plans) {
  const used = Object.entries(plans).filter(([, each]) => each.models.length);
  const parts = used.flatMap(([machine, { memory, models }]) => [
    ...(used.length > 1 ? [element("h3", "", machine)] : []),
    bars(
      "Memory planned, of what was free at start-up",
      memory.map(({ name, needed_bytes, free_bytes }) => [
        name,
        needed_bytes / free_bytes,
        `${size(needed_bytes)} of ${size(free_bytes)}`,
      ]),
    ),
    table(
      ["Role", "Weights", "Cache", "Scratch", "Slots"],
      models.map((each) => [
        each.role,
        ...[each.weights_bytes, each.kv_bytes, each.scratch_bytes].map(size),
        `${each.slots} × ${each.context_size}`,
      ]),
    ),
  ]);
  return parts.length ? parts : [quiet("No model runs here.")];
}

function indexes({ indexes, clones }, isLocal, isLimited) {
  const source = (root) => {
    const clone = clones.find((each) => each.root === root);
    const branch = clone?.branch ? `#${clone.branch}` : "";
    const commit = clone?.commit ? ` at ${clone.commit.slice(0, 12)}` : "";
    return clone ? clone.url + branch + commit : root;
  };
  let advice = "The server's owner adds one with `--repo`.";
  if (clones.length) {
    advice = "No repository has been fetched yet.";
  } else if (isLocal) {
    advice = "Pass `--repo`, or open one in an editor on this machine.";
  } else if (isLimited) {
    advice = "Your token is for none that this server has.";
  }
  const rows = indexes.map((each) => [
    source(each.root),
    each.problem ?? (each.finished ? "up to date" : `${each.n_done} of ${each.n_total}`),
    each.n_indexed,
    each.n_definitions,
    Object.entries(each.skipped)
      .map(([reason, count]) => `${count} ${reason}`)
      .join(", ") || "none",
  ]);
  return rows.length
    ? [table(["Folder", "State", "Files", "Definitions", "Skipped"], rows)]
    : [quiet(`No folder is indexed. ${advice}`)];
}

function latency(samples, since) {
  if (!samples.length) {
    return [quiet(`No suggestion has been asked for ${since}.`)];
  }
  const series = {
    second: samples.map((each) => each.total_ms),
    first: samples.map((each) => each.first_token_ms),
  };
  const decades = Math.max(3, Math.ceil(Math.log10(Math.max(...series.second))));
  const ticks = Array.from({ length: decades + 1 }, (_, n) => [
    10 ** n,
    n < 3 ? `${10 ** n} ms` : `${10 ** (n - 3)} s`,
  ]);
  const legend = (colour, name) => {
    const sorted = series[colour].filter((ms) => ms !== null).sort((a, b) => a - b);
    const at = (share) => Math.round(quantile(sorted, share));
    const figures = sorted.length
      ? ` ${name}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`
      : ` ${name}: no request needed the model`;
    return element("div", "quiet", element("span", colour, "●"), figures);
  };
  return [
    quiet(`The last ${counted(samples.length, "request")} ${since}.`),
    dots(
      "Latency of recent suggestions",
      widthOf("latency"),
      series,
      ticks,
      Math.log10,
      span(samples),
    ),
    legend("first", "First token from the model"),
    legend("second", "Whole suggestion"),
  ];
}

function reuse(samples, since) {
  const asked = samples.filter((each) => each.first_token_ms !== null);
  const computed = asked.filter((each) => each.cached_tokens !== null);
  if (!computed.length) {
    const unknown = "The upstream did not say how much of a prompt it had cached.";
    return [quiet(asked.length ? unknown : `The model has not been asked ${since}.`)];
  }
  const good = computed.map((each) => each.cached_tokens / each.prompt_tokens);
  const ticks = [0, 0.5, 1].map((share) => [share, percent(share)]);
  const total = (key) => sum(computed.map((each) => each[key]));
  return [
    quiet(`The last ${counted(computed.length, "prompt")} ${since}.`),
    dots(
      "Share of each prompt that was cached",
      widthOf("reuse"),
      { good },
      ticks,
      Number,
      span(computed),
    ),
    quiet(
      `${percent(total("cached_tokens") / total("prompt_tokens"))} of prompt tokens were cached. ` +
        `${samples.length - asked.length} of ${samples.length} requests needed no new prompt.`,
    ),
  ];
}

/** `counts` has, by name, how many were `accepted`, and how many in all under `whole`. */
function acceptance(label, counts, whole, period) {
  const rows = Object.entries(counts)
    .map(([name, { [whole]: all = 0, accepted = 0 }]) => [name, accepted, Math.max(all, accepted)])
    .filter(([, , shown]) => shown)
    .sort((a, b) => b[2] - a[2])
    .map(([name, taken, shown]) => [
      name,
      taken / shown,
      `${percent(taken / shown)} (${taken} of ${shown})`,
    ]);
  const heading = quiet(`Of those ${whole} ${period}.`);
  return rows.length ? [heading, bars(label, rows)] : [quiet(`None ${whole} ${period}.`)];
}

function usage({ usage, sees_all_usage }, kept) {
  const grouping = byId("grouping").value;
  const rows = (usage[grouping] ?? []).map(({ [grouping]: name, shown, accepted, characters }) => [
    name,
    shown.toLocaleString(),
    accepted.toLocaleString(),
    percent(accepted / Math.max(shown, accepted)),
    characters.toLocaleString(),
  ]);
  const headings = [grouping[0].toUpperCase() + grouping.slice(1), "Shown", "Accepted", "Rate"];
  return [
    quiet(`${sees_all_usage ? "Everyone's" : "Your"} suggestions in the last ${kept}.`),
    rows.length ? table([...headings, "Characters"], rows) : quiet("None yet."),
  ];
}

function showStatus(status, problems) {
  Object.assign(byId("status"), { textContent: status, className: `badge ${status}` });
  byId("problems").replaceChildren(...items(problems));
  byId("sign-in").hidden = status !== "locked";
  byId("sign-out").hidden = status === "locked" || !sessionStorage.getItem("token");
  // Old figures would claim a device for a server that may be gone.
  document.querySelector("main").hidden = ["locked", "unreachable"].includes(status);
  byId("device").textContent = byId("version").textContent = "";
}

function show(figures) {
  const { health, plans, samples, edits, acceptance_days: days } = figures;
  showStatus(health.status, health.problems);
  byId("version").textContent = health.version.midline;
  byId("device").textContent = ["none", "unknown"].includes(health.device)
    ? ""
    : `on ${health.device}`;
  byId("next").hidden = figures.n_editors > 0 || samples.length > 0;
  byId("next-here").hidden = !figures.is_local;
  byId("next-remote").hidden = figures.is_local;
  byId("address").textContent = new URL(".", location.href).href;
  const since = `since the server started, at ${moment(figures.started)}`;
  const kept = period(days);
  const panels = {
    models: models(health),
    notes: items(health.notes),
    plan: plan(plans),
    indexes: indexes(health, figures.is_local, figures.is_limited),
    usage: days ? usage(figures, kept) : [quiet("Not counted, as `--keep-events` is 0.")],
    latency: latency(samples, since),
    reuse: reuse(samples, since),
    acceptance: days
      ? acceptance("Acceptance by language", figures.acceptance, "shown", `in the last ${kept}`)
      : [quiet("Not counted, as `--keep-events` is 0.")],
    edits: acceptance("Next edits by kind", edits, "offered", since),
  };
  for (const [id, parts] of Object.entries(panels)) {
    byId(id).replaceChildren(...parts);
  }
}

let lastShown = "";
let latest = 0;

/** Nothing of one user's stays for the next. */
function forget() {
  sessionStorage.removeItem("token");
  clearPlayground();
  for (const id of ["models", "notes", "plan", "indexes", "usage"]) {
    byId(id).replaceChildren();
  }
}

function showFailure(error) {
  lastShown = "";
  if (error.status !== 401) {
    const frozen = `The server has not answered for ${PATIENCE_MS / 1000} seconds.`;
    const silence = error.name === "TimeoutError" ? frozen : "The server does not answer.";
    showStatus("unreachable", [error.status ? error.message : silence]);
    byId("refusal").textContent = "";
    return;
  }
  if (sessionStorage.getItem("token")) {
    byId("refusal").textContent = error.message;
  }
  forget();
  showStatus("locked", []);
}

async function refresh() {
  clearTimeout(timer);
  const own = ++latest;
  if (document.hidden) {
    return;
  }
  const outcome = await ask("dashboard.json", undefined, AbortSignal.timeout(PATIENCE_MS)).then(
    (figures) => ({ figures }),
    (error) => ({ error }),
  );
  // It may have been asked for with the last user's token.
  if (own !== latest) {
    return;
  }
  const drawing = JSON.stringify([outcome.figures, innerWidth, byId("grouping").value]);
  if (outcome.error) {
    showFailure(outcome.error);
  } else if (drawing !== lastShown) {
    // Drawing the same again would drop what the user has selected.
    const hasRecovered = byId("status").textContent !== "ready";
    if (hasRecovered && outcome.figures.health.status === "ready") {
      byId("explanation").querySelector(".error")?.remove();
    }
    show(outcome.figures);
    byId("refusal").textContent = "";
    lastShown = drawing;
  }
  timer = setTimeout(refresh, REFRESH_MS);
}

byId("sign-out").addEventListener("click", () => {
  forget();
  lastShown = "";
  showStatus("locked", []);
  void refresh();
});
addEventListener("resize", refresh);
byId("grouping").addEventListener("change", refresh);
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can hold nothing else, and no token does.
  sessionStorage.setItem("token", byId("token").value.replace(/[^!-~]/g, "") || "-");
  resetField("token");
  byId("token").focus();
  void refresh();
});
document.addEventListener("visibilitychange", refresh);
startPlayground(refresh);
void refresh();
