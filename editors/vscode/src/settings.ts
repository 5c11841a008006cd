// Commands that change what the user has configured.

import * as vscode from "vscode";
import { tokenKey } from "./transport";

export function suggestsIn(document: vscode.TextDocument): boolean {
  return vscode.workspace.getConfiguration("midline", document).get("suggest", true);
}

export async function toggleLanguage(): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (!document) {
    throw new Error("Open a file in the language first.");
  }
  const settings = vscode.workspace.getConfiguration("midline", document);
  // A user setting would be hidden by the workspace's.
  const inWorkspace = settings.inspect("suggest")?.workspaceLanguageValue !== undefined;
  await settings.update("suggest", !suggestsIn(document), !inWorkspace, true);
}

export async function setToken(secrets: vscode.SecretStorage): Promise<void> {
  const key = tokenKey();
  const token = await vscode.window.showInputBox({
    prompt: "The token for the server in midline.server. Leave it empty to forget it.",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^[!-~]*$/.test(text.trim()) ? null : "A token is ASCII with no spaces.",
  });
  if (token !== undefined) {
    await (token.trim() ? secrets.store(key, token.trim()) : secrets.delete(key));
  }
}
