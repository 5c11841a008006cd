// The workspace's git remote, by which a shared server picks the repository for context.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import which from "which";

export async function gitUrl(): Promise<string | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  // With several folders one remote would be wrong for most files, and their paths decide.
  if (folders.length !== 1 || folders[0]?.uri.scheme !== "file") {
    return undefined;
  }
  try {
    const command = ["-C", folders[0].uri.fsPath, "remote", "get-url", "origin"];
    const { stdout } = await promisify(execFile)(await which("git"), command, { timeout: 2000 });
    // A remote's URL may hold a password.
    return stdout.trim().replace(/\/\/[^/]*@/, "//");
  } catch {
    return undefined;
  }
}
