// `midline doctor`, in a terminal.

import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Status } from "./protocol";
import { findProgram, serverSetting } from "./transport";

export async function runDoctor(status: Status): Promise<void> {
  if (serverSetting()) {
    // Doctor would examine this machine, which is not the one that runs the models.
    const report = JSON.stringify(status, null, 2);
    const content = `// For more, run "midline doctor" on the server.\n${report}\n`;
    const document = await vscode.workspace.openTextDocument({ language: "jsonc", content });
    await vscode.window.showTextDocument(document);
    return;
  }
  const doctor = new vscode.ProcessExecution(await findProgram(), ["doctor"], { cwd: homedir() });
  await vscode.tasks.executeTask(
    new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, "doctor", "Midline", doctor),
  );
}
