// The status bar item, and the menu behind it.

import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { Status } from "./protocol";
import { suggestsIn } from "./settings";

const DEVICES: Record<string, string> = {
  cpu: "CPU",
  cuda: "CUDA",
  rocm: "ROCm",
  webgpu: "WebGPU",
};

export function showStatus(connection: Connection): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Midline";
  item.command = "midline.menu";
  const draw = () => {
    const { status } = connection;
    const [icon, label] = summary(status, vscode.window.activeTextEditor?.document);
    item.text = `$(${icon}) Midline: ${label}`;
    item.tooltip = details(status).join("\n");
    item.backgroundColor = ["error", "warning"].includes(icon)
      ? new vscode.ThemeColor(`statusBarItem.${icon}Background`)
      : undefined;
  };
  draw();
  item.show();
  return vscode.Disposable.from(
    item,
    connection.onStatus(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.workspace.onDidChangeConfiguration(draw),
    vscode.commands.registerCommand("midline.menu", () => showMenu(connection)),
  );
}

function summary(status: Status, document?: vscode.TextDocument): [icon: string, label: string] {
  const percent = (done: number, total: number) => `${Math.floor((100 * done) / (total || 1))}%`;
  const device = DEVICES[status.device ?? ""] ?? status.device;
  const index = status.indexes?.find((each) => !each.finished);
  if (status.status === "untrusted") {
    return ["shield", "untrusted workspace"];
  } else if (status.status === "offline" || status.status === "failed") {
    return ["error", status.refusal ?? status.status];
  } else if (status.activity) {
    const { label, done, total } = status.activity;
    return ["sync~spin", `${label} ${percent(done, total)}`];
  } else if (status.status === "loading" || status.status === "connecting") {
    return ["sync~spin", status.status];
  } else if (status.status === "degraded") {
    return ["warning", `${device}, with problems`];
  } else if (document && !suggestsIn(document)) {
    return ["circle-slash", `off for ${document.languageId}`];
  } else if (index) {
    return ["sync~spin", `${device}, indexing ${percent(index.n_done, index.n_total)}`];
  }
  return ["check", `${device}`];
}

function details(status: Status): string[] {
  const models = Object.entries(status.placement ?? {}).map(
    ([role, model]) => `${role}: ${model.name} on ${model.device_name} (${model.state})`,
  );
  return [...status.problems, ...models, ...(status.notes ?? [])];
}

async function showMenu({ status, log }: Connection): Promise<void> {
  const command =
    (name: string, ...args: string[]) =>
    () =>
      vscode.commands.executeCommand(name, ...args);
  const actions: (vscode.QuickPickItem & { run: () => unknown })[] = [
    { label: "$(question) Why was nothing suggested?", run: command("midline.whyEmpty") },
    { label: "$(pulse) Run doctor", run: command("midline.doctor") },
    { label: "$(comment-discussion) Open chat", run: command("midline.openChat") },
    {
      label: "$(code) Toggle suggestions for this language",
      run: command("midline.toggleLanguage"),
    },
    { label: "$(refresh) Reconnect", run: command("midline.reconnect") },
    {
      label: "$(gear) Settings",
      run: command("workbench.action.openSettings", "@ext:midline.midline"),
    },
    { label: "$(output) Show log", run: () => log.show() },
  ];
  if (status.status === "untrusted") {
    actions.unshift({ label: "$(shield) Manage trust", run: command("workbench.trust.manage") });
  }
  if (status.refusal) {
    actions.unshift({ label: "$(key) Set server token", run: command("midline.setToken") });
  }
  // A row cuts a long sentence short, so choosing it shows all of it.
  const facts = details(status).map((fact) => ({
    label: `$(${status.problems.includes(fact) ? "warning" : "info"}) ${fact}`,
    run: () => vscode.window.showInformationMessage(fact, { modal: true }),
  }));
  const chosen = await vscode.window.showQuickPick([...actions, ...facts], { title: "Midline" });
  await chosen?.run();
}
