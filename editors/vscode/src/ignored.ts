// Keeping the files that `.midlineignore` lists from a server, which cannot read this machine's disk.

import { readFileSync, realpathSync } from "node:fs";
import { join, parse, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import * as vscode from "vscode";
import { LSPErrorCodes, type Message } from "vscode-languageclient/node";

const IGNORED = "This file is listed in .midlineignore, so it is not sent to the server.";
const ALL_IGNORED = "Every staged file is listed in .midlineignore. Write this message by hand.";
const INLINE = "textDocument/inlineCompletion";
/** What the editor asks unprompted gets an empty answer, not an error at every key. */
const EMPTY_ANSWERS: Record<string, object> = {
  [INLINE]: { items: [] },
  "textDocument/codeAction": [],
  "midline/nextEdit": { edit: null },
  "midline/whyEmpty": { reason: IGNORED },
};
const DIFF_SECTION = /^(?=diff --(?:git|cc) )/m;
const DIFF_PATH =
  /^(?:(?:---|\+\+\+) "?[ab]\/|rename (?:from|to) "?|diff --git "?a\/.* "?b\/)(.+?)"?\t?$/gm;

interface FromFile {
  uri: string;
}

interface Outgoing extends Message {
  id?: number | string;
  method?: string;
  params?: {
    textDocument?: FromFile;
    diff?: string;
    rootUri?: string;
    definitions?: FromFile[];
    copied?: FromFile;
  };
}

/** Every message of one connection passes through it. */
export class IgnoredFiles {
  /** The server has missed their changes, so each stays withheld until it is opened again. */
  private readonly withheld = new Set<string>();
  private wasLastIgnored = false;

  /** `answer` is given the replies to requests that are not passed on. */
  constructor(private readonly answer: (reply: Message) => void) {}

  /** What the server may be sent in its place, if anything. */
  filter(message: Outgoing): Outgoing | undefined {
    const { method, params } = message;
    if (params?.diff && params.rootUri) {
      const diff = visiblePart(params.diff, vscode.Uri.parse(params.rootUri).fsPath);
      return diff ? { ...message, params: { ...params, diff } } : this.refuse(message, ALL_IGNORED);
    }
    if (method === "midline/whyEmpty" && this.wasLastIgnored) {
      return this.refuse(message, IGNORED);
    }
    const uri = params?.textDocument?.uri;
    if (!uri) {
      return message;
    }
    const isOpening = method === "textDocument/didOpen";
    if (isOpening) {
      this.withheld.delete(uri);
    }
    const isNew = !this.withheld.has(uri) && isListed(vscode.Uri.parse(uri).fsPath);
    if (isNew) {
      this.withheld.add(uri);
    }
    if (method === INLINE) {
      this.wasLastIgnored = this.withheld.has(uri);
    }
    if (!this.withheld.has(uri)) {
      return method === "midline/editorContext" ? withVisibleContext(message) : message;
    }
    this.refuse(message, IGNORED);
    // The rule may be newer than the server's copy.
    return isNew && !isOpening
      ? { jsonrpc: "2.0", method: "textDocument/didClose", params: { textDocument: { uri } } }
      : undefined;
  }

  private refuse({ id, method = "" }: Outgoing, why: string): undefined {
    if (id !== undefined) {
      const result = EMPTY_ANSWERS[method];
      const error = { code: LSPErrorCodes.RequestFailed, message: why };
      this.answer({ jsonrpc: "2.0", ...(result ? { id, result } : { id, error }) });
    }
  }
}

function withVisibleContext(message: Outgoing): Outgoing {
  const isVisible = ({ uri }: FromFile) => !isListed(vscode.Uri.parse(uri).fsPath);
  const { definitions, copied, ...rest } = message.params ?? {};
  const visible = {
    definitions: definitions?.filter(isVisible),
    copied: copied && isVisible(copied) ? copied : undefined,
  };
  return { ...message, params: { ...rest, ...visible } };
}

function visiblePart(diff: string, root: string): string {
  const isVisible = (section: string) => {
    const [head = ""] = section.split("\n@@", 1);
    return ![...head.matchAll(DIFF_PATH)].some(([, path = ""]) => isListed(join(root, path)));
  };
  return diff.split(DIFF_SECTION).filter(isVisible).join("");
}

function isListed(file: string): boolean {
  const real = unlessMissing(() => realpathSync(file)) ?? file;
  return isListedAs(file) || (real !== file && isListedAs(real));
}

/** As in git, a deeper file's rules come first, and nothing leaves a folder that is listed. */
function isListedAs(file: string): boolean {
  const { root } = parse(file);
  const names = root ? file.slice(root.length).split(sep) : [];
  const layers: { depth: number; rules: Ignore }[] = [];
  for (let depth = 0; depth < names.length; depth++) {
    const rules = rulesIn(join(root, ...names.slice(0, depth)));
    if (rules) {
      layers.unshift({ depth, rules });
    }
    const ending = depth < names.length - 1 ? "/" : "";
    const verdict = layers
      .map((layer) => layer.rules.test(names.slice(layer.depth, depth + 1).join("/") + ending))
      .find(({ ignored, unignored }) => ignored || unignored);
    if (verdict?.ignored) {
      return true;
    }
  }
  return false;
}

function rulesIn(folder: string): Ignore | undefined {
  const bytes = unlessMissing(() => readFileSync(join(folder, ".midlineignore")));
  // Windows PowerShell writes UTF-16.
  const text = bytes && new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes);
  return text ? ignore({ ignoreCase: false, allowRelativePaths: true }).add(text) : undefined;
}

function unlessMissing<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
