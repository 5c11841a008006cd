// Putting a block of code from the chat into an editor.

import * as vscode from "vscode";
import { insertionAt } from "./insertion";

export async function insertCode(editor: vscode.TextEditor, block: string): Promise<void> {
  const code = withoutMargin(block);
  const room = await makeRoom(editor, code);
  const places = room ?? editor.selections.map((selection) => inside(editor.document, selection));
  // As a snippet, it takes the editor's indentation and line endings.
  await editor.insertSnippet(new vscode.SnippetString().appendText(code), places, {
    undoStopBefore: !room,
    undoStopAfter: true,
  });
}

/** An indented line of its own, for a lone cursor that is not inside an expression. */
async function makeRoom(
  editor: vscode.TextEditor,
  code: string,
): Promise<vscode.Position | undefined> {
  const { document, selection, options } = editor;
  const unit = options.insertSpaces ? " ".repeat(Number(options.tabSize)) : "\t";
  const insertion = insertionAt(document.getText().split(/\r?\n/), selection.active, code, unit);
  if (!selection.isEmpty || editor.selections.length > 1 || insertion.side === "cursor") {
    return undefined;
  }
  const { side, indent } = insertion;
  const { range, lineNumber } = document.lineAt(selection.active);
  await editor.edit(
    (edit) => {
      if (side === "above") {
        edit.insert(range.start, `${indent}\n`);
      } else if (side === "below") {
        edit.insert(range.end, `\n${indent}`);
      } else {
        edit.replace(range, indent);
      }
    },
    { undoStopBefore: true, undoStopAfter: false },
  );
  return new vscode.Position(lineNumber + Number(side === "below"), indent.length);
}

function withoutMargin(code: string): string {
  const lines = code.split(/\r?\n/);
  const indents = lines.filter((line) => line.trim()).map((line) => line.search(/\S/));
  const margin = Math.min(...indents);
  return lines.map((line) => line.slice(margin)).join("\n");
}

/** Selected whole lines keep their indentation and their last line ending. */
function inside(document: vscode.TextDocument, selection: vscode.Selection): vscode.Range {
  if (selection.isEmpty) {
    return selection;
  }
  let { start, end } = selection;
  if (end.character === 0) {
    end = document.lineAt(end.line - 1).range.end;
  }
  while (start.line < end.line && start.character === 0 && document.lineAt(start).text === "") {
    start = start.translate(1);
  }
  const indent = document.lineAt(start).firstNonWhitespaceCharacterIndex;
  start = start.with({ character: Math.max(start.character, indent) });
  return new vscode.Range(start, start.isAfter(end) ? start : end);
}
