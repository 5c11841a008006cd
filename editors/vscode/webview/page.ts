// What the parts of the chat view's page share.

import type { FromPage } from "../src/chat/transcript";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

export const host = acquireVsCodeApi();

export function element(tag: string, className: string, text = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function button(className: string, label: string, message: FromPage): HTMLElement {
  const made = element("button", className, label);
  made.onclick = () => host.postMessage(message);
  return made;
}
