// The chat view's page.

import MarkdownIt from "markdown-it";
import type { Exchange, FromPage, ToPage } from "../src/transcript";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const host = acquireVsCodeApi();
// A model's HTML stays text, and an image would tell its host what was said.
const markdown = new MarkdownIt({ html: false }).disable("image");
const log = document.querySelector("main")!;
const form = document.querySelector("form")!;
const input = document.querySelector("textarea")!;
const send = document.getElementById("send")!;
const stop = document.getElementById("stop")!;

function element(tag: string, className: string, text = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function render(exchange: Exchange): HTMLElement {
  const answer = element("div", "answer");
  answer.ariaBusy = String(exchange.busy);
  answer.innerHTML = markdown.render(exchange.answer);
  for (const block of exchange.busy ? [] : answer.querySelectorAll("pre")) {
    const text = block.textContent.replace(/\n$/, "");
    const [insert, copy] = [element("button", "", "Insert"), element("button", "", "Copy")];
    insert.onclick = () => host.postMessage({ kind: "insert", text });
    copy.onclick = () => host.postMessage({ kind: "copy", text });
    block.after(insert, copy);
  }
  const section = element("section", "exchange");
  section.append(element("div", "question", exchange.question), answer);
  if (exchange.files.length) {
    section.append(element("p", "files", `Used ${exchange.files.join(", ")}`));
  }
  section.append(...exchange.notes.map((note) => element("p", "note", note)));
  if (exchange.error) {
    section.append(element("p", "error", exchange.error));
  }
  return section;
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  const follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  [...log.children].slice(data.from).forEach((old) => old.remove());
  log.append(...data.exchanges.map(render));
  send.hidden = log.querySelector('[aria-busy="true"]') !== null;
  stop.hidden = !send.hidden;
  if (follows) {
    log.scrollTop = log.scrollHeight;
  }
});

form.onsubmit = (event) => {
  event.preventDefault();
  if (input.value.trim() && !send.hidden) {
    host.postMessage({ kind: "ask", text: input.value });
    input.value = "";
    log.scrollTop = log.scrollHeight;
  }
};
input.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
};
stop.onclick = () => host.postMessage({ kind: "stop" });
window.addEventListener("focus", () => input.focus());
host.postMessage({ kind: "ready" });
