// The chat view's page.

import type { ToPage } from "../src/chat/transcript";
import { render } from "./answer";
import { host } from "./page";
import { Picker } from "./picker";

const log = document.querySelector("main")!;
const form = document.querySelector("form")!;
const input = document.querySelector("textarea")!;
const send = document.getElementById("send")!;
const stop = document.getElementById("stop")!;
const picker = new Picker(input, document.getElementById("choices")!);

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.kind === "choices") {
    return picker.offer(data.typed, data.choices);
  }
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
    picker.close();
    log.scrollTop = log.scrollHeight;
  }
};
input.onkeydown = (event) => {
  if (event.isComposing) {
    return;
  }
  if (picker.takes(event)) {
    event.preventDefault();
  } else if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    form.requestSubmit();
  }
};
stop.onclick = () => host.postMessage({ kind: "stop" });
window.addEventListener("focus", () => input.focus());
host.postMessage({ kind: "ready" });
