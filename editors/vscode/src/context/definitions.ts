// Asking VS Code's language servers where the names near the cursor, and their types, are defined.

import * as vscode from "vscode";

const LINES_ABOVE = 30;
const MAX_NAMES = 16;
// A type may be a union, or be declared in several places.
const MAX_TYPE_PARTS = 6;
const MAX_DEFINITIONS = 48;
const EXCERPT_LINES = 120;
const EXCERPT_CHARS = 6000;
const MAX_FILE_BYTES = 2 << 20;
// Answers are kept while the cursor stays this near to where it was, for this long.
const KEPT_LINES = 20;
const KEPT_MS = 30_000;
const NAME = /[\p{L}_][\p{L}\p{N}_]+/gu;
const RECEIVER = /\w+(?:\??\.|->|::)$/;
const LIBRARY = /\/(?:node_modules|site-packages|vendor)\//;

type Place = vscode.Location | vscode.LocationLink;

export interface Definition {
  name: string;
  uri: string;
  line: number;
  text: string;
  isType: boolean;
}

export class DefinitionFinder {
  private kept = new Map<string, Definition[]>();
  private keptFor?: { document: vscode.TextDocument; line: number; since: number };

  /** One question at a time, so that the next key finds the language server free. */
  async near(
    document: vscode.TextDocument,
    cursor: vscode.Position,
    cancellation: vscode.CancellationToken,
  ): Promise<Definition[]> {
    const kept = this.keptAt(document, cursor.line);
    const definitions: Definition[] = [];
    for (const [name, position] of namesBefore(document, cursor)) {
      const before = document.lineAt(position.line).text.slice(0, position.character - 1);
      // `pet.owner` and `shop.owner` are different things.
      const key = (RECEIVER.exec(before)?.[0] ?? "") + name;
      const places = kept.get(key) ?? [
        ...(await placesOf(document, name, position, false)),
        ...(await placesOf(document, name, position, true)),
      ];
      if (cancellation.isCancellationRequested) {
        break;
      }
      // A language server that is still starting knows nothing, and is asked again.
      if (places.length > 0 || kept.size > 0) {
        kept.set(key, places);
      }
      definitions.push(...places);
    }
    return definitions.slice(0, MAX_DEFINITIONS);
  }

  private keptAt(document: vscode.TextDocument, line: number): Map<string, Definition[]> {
    const earlier = this.keptFor;
    const isNear = earlier?.document === document && Math.abs(earlier.line - line) <= KEPT_LINES;
    if (!isNear || Date.now() - earlier.since > KEPT_MS) {
      this.kept = new Map();
      this.keptFor = { document, line, since: Date.now() };
    }
    return this.kept;
  }
}

/** Nearest first, each at its nearest use. The word that touches the cursor is unfinished. */
function namesBefore(
  document: vscode.TextDocument,
  cursor: vscode.Position,
): [string, vscode.Position][] {
  const names = new Map<string, vscode.Position>();
  for (let line = cursor.line; line >= Math.max(0, cursor.line - LINES_ABOVE); line--) {
    const { text } = document.lineAt(line);
    const finished =
      line === cursor.line ? text.slice(0, cursor.character).replace(/\w{1,80}$/, "") : text;
    for (const found of [...finished.slice(0, 400).matchAll(NAME)].reverse()) {
      if (!names.has(found[0])) {
        names.set(found[0], new vscode.Position(line, found.index + 1));
      }
    }
  }
  return [...names].slice(0, MAX_NAMES);
}

async function placesOf(
  document: vscode.TextDocument,
  name: string,
  position: vscode.Position,
  isType: boolean,
): Promise<Definition[]> {
  const command = `vscode.execute${isType ? "Type" : ""}DefinitionProvider`;
  try {
    const places = await vscode.commands.executeCommand<Place[]>(command, document.uri, position);
    const described = places.slice(0, isType ? MAX_TYPE_PARTS : 1).map(async (place) => {
      const [uri, range] =
        "targetUri" in place
          ? [place.targetUri, place.targetSelectionRange ?? place.targetRange]
          : [place.uri, place.range];
      const { line } = range.start;
      const text = isOfProject(uri, document) ? "" : await excerpt(uri, line);
      return { name, uri: uri.toString(), line, text, isType };
    });
    return await Promise.all(described);
  } catch {
    // Another extension's failure, or a place that is no file, only means less context.
    return [];
  }
}

/** Only its place is sent. The server quotes it from its index, if the rules let it be there. */
function isOfProject(uri: vscode.Uri, document: vscode.TextDocument): boolean {
  const isBeside = uri.path.startsWith(`${vscode.Uri.joinPath(document.uri, "..").path}/`);
  return !LIBRARY.test(uri.path) && (isBeside || !!vscode.workspace.getWorkspaceFolder(uri));
}

/** Opening a document would tell every language server of it, so a closed one is read from disk. */
async function excerpt(uri: vscode.Uri, line: number): Promise<string> {
  const open = vscode.workspace.textDocuments.find(
    (each) => each.uri.toString() === uri.toString(),
  );
  let text = open?.getText() ?? "";
  if (!open && (await vscode.workspace.fs.stat(uri)).size <= MAX_FILE_BYTES) {
    text = new TextDecoder().decode(await vscode.workspace.fs.readFile(uri));
  }
  const lines = text.split(/\r?\n/, line + EXCERPT_LINES).slice(line);
  return lines.join("\n").slice(0, EXCERPT_CHARS);
}
