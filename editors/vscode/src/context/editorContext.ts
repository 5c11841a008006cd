// Telling the server what VS Code's language servers know about the place of the cursor.

import * as vscode from "vscode";
import { type Connection, isServed } from "../connection";
import { watchCopies } from "./copies";
import { DefinitionFinder } from "./definitions";
import { suggestsIn } from "../settings";

const SETTLE_MS = 400;
const DIAGNOSTIC_LINES = 10;

export function shareEditorContext(connection: Connection): vscode.Disposable[] {
  const finder = new DefinitionFinder();
  let timer: NodeJS.Timeout | undefined;
  let round: vscode.CancellationTokenSource | undefined;
  let copied: { uri: string; text: string } | undefined;
  let lastSent = "";

  function stop(): void {
    clearTimeout(timer);
    round?.cancel();
  }

  function tellWhenSettled(): void {
    stop();
    const { token } = (round = new vscode.CancellationTokenSource());
    timer = setTimeout(() => void tell(token), SETTLE_MS);
  }

  async function tell(cancellation: vscode.CancellationToken): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isShared(editor.document)) {
      return;
    }
    const { document, selection } = editor;
    const definitions = await finder.near(document, selection.active, cancellation);
    const { line, character } = selection.active;
    const textDocument = { uri: document.uri.toString() };
    const diagnostics = diagnosticsNear(document, line);
    const news = JSON.stringify([textDocument, line, definitions, diagnostics]);
    if (!cancellation.isCancellationRequested && (copied || news !== lastSent)) {
      const position = { line, character };
      const params = { textDocument, position, definitions, diagnostics, copied };
      connection.notify("midline/editorContext", params);
      lastSent = news;
      copied = undefined;
    }
  }

  function noteCopy(document: vscode.TextDocument, text: string): void {
    if (isShared(document)) {
      copied = { uri: document.uri.toString(), text };
      tellWhenSettled();
    }
  }

  return [
    vscode.window.onDidChangeActiveTextEditor(tellWhenSettled),
    vscode.window.onDidChangeTextEditorSelection(tellWhenSettled),
    vscode.languages.onDidChangeDiagnostics(tellWhenSettled),
    connection.onStatus(() => (lastSent = "")),
    { dispose: stop },
    ...watchCopies(noteCopy),
  ];
}

function isShared(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration("midline", document);
  return isServed(document) && suggestsIn(document) && settings.get("editorContext", true);
}

function diagnosticsNear(document: vscode.TextDocument, cursorLine: number): object[] {
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
    .map(({ range, message }) => ({ line: range.start.line, message }))
    .filter(({ line }) => Math.abs(line - cursorLine) <= DIAGNOSTIC_LINES);
}
