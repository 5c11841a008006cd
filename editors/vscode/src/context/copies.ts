// Noticing text that is copied or cut inside the editor. The system's clipboard is never read.

import * as vscode from "vscode";

const MAX_CHARS = 6000;

/** Since VS Code 1.97, which is newer than the oldest that the extension runs in. */
interface PasteApi {
  registerDocumentPasteEditProvider(
    selector: vscode.DocumentSelector,
    provider: object,
    metadata: { providedPasteEditKinds: never[] },
  ): vscode.Disposable;
}

interface Selected {
  document: vscode.TextDocument;
  range: vscode.Range;
  text: string;
}

export function watchCopies(
  onCopy: (document: vscode.TextDocument, text: string) => void,
): vscode.Disposable[] {
  // A cut is reported after its text has gone, so the last two selections' texts are kept.
  let recent: Selected[] = [];

  function remember({ document, selection }: vscode.TextEditor): void {
    // With nothing selected, the cursor's line is copied.
    const range = selection.isEmpty ? document.lineAt(selection.active).range : selection;
    const isShort = document.offsetAt(range.end) - document.offsetAt(range.start) <= MAX_CHARS;
    recent = [
      ...recent.slice(-1),
      { document, range, text: isShort ? document.getText(range) : "" },
    ];
  }

  function prepareDocumentPaste(document: vscode.TextDocument, [range]: vscode.Range[]): void {
    const copied = recent.find((each) => each.document === document && range?.isEqual(each.range));
    if (copied?.text) {
      onCopy(document, copied.text);
    }
  }

  try {
    const api = vscode.languages as unknown as PasteApi;
    const kinds = { providedPasteEditKinds: [] };
    return [
      api.registerDocumentPasteEditProvider({ scheme: "file" }, { prepareDocumentPaste }, kinds),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => remember(textEditor)),
    ];
  } catch {
    // An older VS Code refuses the call.
    return [];
  }
}
