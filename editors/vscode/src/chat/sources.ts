// Opening the lines that an answer drew on.

import * as vscode from "vscode";
import type { Source } from "../protocol";

export async function openSource({ path, line, endLine, uri }: Source): Promise<void> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const places = [
    ...(uri && /^(file|untitled):/.test(uri) ? [vscode.Uri.parse(uri)] : []),
    ...folders.map((folder) => vscode.Uri.joinPath(folder.uri, path)),
  ];
  for (const place of places) {
    const document = await Promise.resolve(vscode.workspace.openTextDocument(place)).catch(
      () => undefined,
    );
    if (document) {
      // A selection would become the subject of the next question.
      const selection = new vscode.Range(line - 1, 0, line - 1, 0);
      const editor = await vscode.window.showTextDocument(document, { selection });
      const lines = new vscode.Range(line - 1, 0, endLine, 0);
      return editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
  }
  throw new Error(`Cannot open ${path}. It has been moved, or is only on the server.`);
}
