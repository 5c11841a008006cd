import * as vscode from "vscode";
import { ChatView } from "./chat/view";
import { writeCommitMessage } from "./commit";
import { Connection, isServed } from "./connection";
import { followCursor } from "./cursor";
import { runDoctor } from "./doctor";
import { Edits, PROPOSAL_SCHEME } from "./edit";
import { shareEditorContext } from "./context/editorContext";
import { GhostText } from "./ghostText";
import { NextEdits } from "./nextEdit";
import { type EditParams, messageOf } from "./protocol";
import { setToken, toggleLanguage } from "./settings";
import { showStatus } from "./status";
import { sayWhyEmpty } from "./why";

let connection: Connection;

export function activate(context: vscode.ExtensionContext): void {
  const { secrets, subscriptions, extension, extensionUri, workspaceState } = context;
  connection = new Connection(secrets, {
    provideInlineCompletionItems: (document, position, context, token, next) =>
      ghostText.provide(document, position, context, token, next),
    // The server's code actions go to the chat view and the diff, not to its plain fallbacks.
    executeCommand: (command, args, next) =>
      command === "midline.accepted"
        ? Promise.resolve(next(command, args)).catch(() => undefined)
        : explained(() => act(command, args[0] as EditParams)),
  });
  const ghostText: GhostText = new GhostText(connection, extension.id);
  const edits = new Edits(connection);
  const chat = new ChatView(connection, edits, extensionUri, workspaceState);
  const nextEdits = new NextEdits(connection);
  const openChat = () => vscode.commands.executeCommand("midline.chat.focus");

  async function act(command: string, params: EditParams): Promise<void> {
    if (command !== "midline.explain") {
      return edits.propose(params);
    }
    await openChat();
    await chat.ask(params.instruction, params);
  }

  const commands: Record<string, (clicked?: vscode.SourceControl) => unknown> = {
    openChat,
    newChat: () => chat.show(),
    pastChats: () => chat.showPast(),
    edit: () => edits.ask(),
    acceptEdit: () => edits.settle(true),
    discardEdit: () => edits.settle(false),
    dismissSuggestion: () => ghostText.dismiss(),
    takeNextEdit: () => nextEdits.take(),
    closeSuggestList: () => nextEdits.closeList(),
    dismissNextEdit: () => nextEdits.dismiss(),
    toggleLanguage,
    whyEmpty: () => sayWhyEmpty(connection),
    commitMessage: (clicked) => writeCommitMessage(connection, clicked),
    doctor: () => runDoctor(connection.status),
    reconnect: () => connection.restart(),
    setToken: () => setToken(secrets),
  };
  subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`midline.${name}`, (clicked?: vscode.SourceControl) =>
        explained(() => run(clicked)),
      ),
    ),
    connection.log,
    showStatus(connection),
    vscode.window.registerWebviewViewProvider("midline.chat", chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.workspace.registerTextDocumentContentProvider(PROPOSAL_SCHEME, edits),
    vscode.workspace.onDidCloseTextDocument((document) => edits.forget(document)),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => isServed(document) && connection.revive(),
    ),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && connection.rejoin()),
    ...followCursor(connection),
    ...shareEditorContext(connection),
    ghostText,
    nextEdits,
    vscode.workspace.onDidGrantWorkspaceTrust(() => connection.restart()),
    secrets.onDidChange(() => connection.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (["midline.path", "midline.server"].some((name) => change.affectsConfiguration(name))) {
        await connection.restart();
      }
    }),
  );
  void connection.restart().then(tellIfOffline);
}

export function deactivate(): Promise<void> {
  return connection.stop();
}

async function explained(run: () => unknown): Promise<void> {
  try {
    await run();
  } catch (error) {
    void vscode.window.showErrorMessage(messageOf(error));
  }
}

async function tellIfOffline(): Promise<void> {
  const { status, problems } = connection.status;
  if (
    status === "offline" &&
    (await vscode.window.showWarningMessage(problems.join(" "), "Settings"))
  ) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "@ext:midline.midline");
  }
}
