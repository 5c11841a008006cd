// VS Code does not tell an extension whether its suggest list is open, so that is worked out.

import * as vscode from "vscode";
import { isSubsequence } from "./offer";

const PATIENCE_MS = 1000;

/** Whether the list has something to show for the word that was just typed. */
export async function hasListEntries(
  document: vscode.TextDocument,
  cursor: vscode.Position,
): Promise<boolean> {
  const start = document.getWordRangeAtPosition(cursor)?.start ?? cursor;
  const typed = document.getText(new vscode.Range(start, cursor)).toLowerCase();
  const list = await Promise.race([
    vscode.commands.executeCommand<vscode.CompletionList | undefined>(
      "vscode.executeCompletionItemProvider",
      document.uri,
      cursor,
    ),
    new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), PATIENCE_MS)),
  ]);
  // With no answer in time, the list may yet open.
  return (
    list?.items.some(({ filterText, label }) => {
      const text = filterText ?? (typeof label === "string" ? label : label.label);
      return isSubsequence(typed, text.toLowerCase());
    }) ?? true
  );
}
