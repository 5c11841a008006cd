// Drawing one question with its answer.

import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { Source } from "../src/protocol";
import type { Exchange } from "../src/chat/transcript";
import { button, element, host } from "./page";

const SOURCES_IN_VIEW = 4;
// A model's HTML stays text, and an image would tell its host what was said.
const markdown = new MarkdownIt({ html: false, highlight }).disable("image");

/** Escaped HTML, or nothing for a language that is not known. */
function highlight(code: string, language: string): string {
  return hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : "";
}

export function render(exchange: Exchange): HTMLElement {
  const section = element("section", "exchange");
  section.append(element("div", "question", exchange.question), answerOf(exchange));
  if (exchange.sources.length || exchange.files.length) {
    section.append(sourcesOf(exchange));
  }
  section.append(...exchange.notes.map((note) => element("p", "note", note)));
  if (exchange.error) {
    section.append(element("p", "error", exchange.error));
  }
  if (!exchange.busy) {
    section.append(button("regenerate", "Regenerate", { kind: "regenerate" }));
  }
  return section;
}

function answerOf({ answer: text, busy, isWhole }: Exchange): HTMLElement {
  const answer = element("div", "answer");
  answer.ariaBusy = String(busy);
  answer.innerHTML = markdown.render(text);
  const blocks = busy ? [] : [...answer.querySelectorAll("pre")];
  if (!isWhole && endsInsideABlock(text)) {
    blocks.pop();
  }
  for (const block of blocks) {
    const text = block.textContent.replace(/\n$/, "");
    block.after(
      button("", "Apply", { kind: "apply", text }),
      button("", "Insert", { kind: "insert", text }),
      button("", "Copy", { kind: "copy", text }),
    );
  }
  return answer;
}

function endsInsideABlock(text: string): boolean {
  const last = markdown.parse(text, {}).findLast((token) => token.nesting === 0);
  if (last?.type !== "fence" || !last.map) {
    return last?.type === "code_block";
  }
  // A closed block spans its own lines and two fences.
  const lineCount = last.content ? last.content.replace(/\n$/, "").split("\n").length : 0;
  return last.map[1] - last.map[0] < lineCount + 2;
}

function sourcesOf({ sources, files }: Exchange): HTMLElement {
  const unplaced = files.filter((path) => !sources.some((each) => each.path === path));
  const rows = [...sources.map(linkTo), ...unplaced.map((path) => element("div", "", path))];
  const list = element("div", "sources");
  list.append(...rows.slice(0, SOURCES_IN_VIEW));
  if (rows.length > SOURCES_IN_VIEW) {
    const rest = element("details", "");
    const summary = element("summary", "", `${rows.length - SOURCES_IN_VIEW} more`);
    rest.append(summary, ...rows.slice(SOURCES_IN_VIEW));
    list.append(rest);
  }
  return list;
}

function linkTo(source: Source): HTMLElement {
  const link = element("a", "source");
  // A long path loses its start, and not the file's name.
  link.append(element("bdi", "", `${source.path}:${source.line}`));
  link.title = `${source.path}, lines ${source.line} to ${source.endLine}`;
  link.setAttribute("href", "#");
  link.onclick = (event) => {
    event.preventDefault();
    host.postMessage({ kind: "open", source });
  };
  return link;
}
