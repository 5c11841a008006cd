// Telling the server where the cursor has gone, so that the prompt is warm by the first key.

import * as vscode from "vscode";
import { type Connection, isServed } from "./connection";
import { suggestsIn } from "./settings";

export function followCursor(connection: Connection): vscode.Disposable[] {
  let seenVersion: number | undefined;
  let wasReady = false;

  function tell(editor: vscode.TextEditor | undefined): void {
    if (editor && isServed(editor.document) && suggestsIn(editor.document)) {
      const { line, character } = editor.selection.active;
      const textDocument = { uri: editor.document.uri.toString() };
      seenVersion = editor.document.version;
      connection.notify("midline/cursor", { textDocument, position: { line, character } });
    }
  }

  return [
    vscode.window.onDidChangeActiveTextEditor(tell),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
      // Typing moves the cursor too, but brings a request of its own.
      if (textEditor.document.version === seenVersion && textEditor.selection.isEmpty) {
        tell(textEditor);
      }
      seenVersion = textEditor.document.version;
    }),
    connection.onStatus(() => {
      const isReady = ["ready", "degraded"].includes(connection.status.status);
      if (isReady && !wasReady) {
        tell(vscode.window.activeTextEditor);
      }
      wasReady = isReady;
    }),
  ];
}
