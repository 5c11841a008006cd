// A suggestion that was handed to VS Code, and what is left of it while the user types along it.

import * as vscode from "vscode";

export class Offer {
  private readonly start: vscode.Position;
  private readonly text: string;
  /** How many characters of the document follow the range that it replaces. */
  private readonly tailLength: number;

  constructor(
    private readonly document: vscode.TextDocument,
    position: vscode.Position,
    private readonly item: vscode.InlineCompletionItem,
  ) {
    this.start = item.range?.start ?? position;
    this.text = textOf(item);
    this.tailLength = charactersAfter(document, item.range?.end ?? position);
  }

  isOutdatedBy({ document, contentChanges }: vscode.TextDocumentChangeEvent): boolean {
    return (
      document === this.document &&
      contentChanges.some(({ range }) => range.start.isBefore(this.start))
    );
  }

  /** Nothing, if the text up to the cursor has gone another way or has used it up. */
  restAt(
    document: vscode.TextDocument,
    cursor: vscode.Position,
  ): vscode.InlineCompletionItem | undefined {
    const nTyped = document.offsetAt(cursor) - document.offsetAt(this.start);
    const nClosers = charactersAfter(document, cursor) - this.tailLength;
    const restOfLine = document.lineAt(cursor).text.slice(cursor.character);
    const isAlong =
      document === this.document &&
      nTyped >= 0 &&
      nTyped < this.text.length &&
      nClosers >= 0 &&
      nClosers <= restOfLine.length &&
      this.text.startsWith(document.getText(new vscode.Range(this.start, cursor)));
    if (!isAlong) {
      return undefined;
    }
    const rest = this.text.slice(nTyped);
    // Brackets and quotes that the editor has closed give way to the suggestion's own.
    const replaces = isSubsequence(restOfLine.slice(0, nClosers), rest) ? nClosers : 0;
    const range = new vscode.Range(cursor, cursor.translate(0, replaces));
    return new vscode.InlineCompletionItem(rest, range, this.item.command);
  }
}

/** Midline sends no snippets. */
export function textOf(item: vscode.InlineCompletionItem | undefined): string {
  return typeof item?.insertText === "string" ? item.insertText : "";
}

function charactersAfter(document: vscode.TextDocument, position: vscode.Position): number {
  const end = document.lineAt(document.lineCount - 1).range.end;
  return document.offsetAt(end) - document.offsetAt(position);
}

export function isSubsequence(characters: string, text: string): boolean {
  let from = 0;
  return characters.split("").every((character) => (from = text.indexOf(character, from) + 1) > 0);
}
