// The chat view. The conversation lives here; the page only draws it.

import * as vscode from "vscode";
import { type Connection, isServed, targetOf } from "../connection";
import type { Edits } from "../edit";
import { type Chat, History } from "./history";
import { insertCode } from "./insert";
import { choosePastChat } from "./pastChats";
import { type ChatResult, type Choice, messageOf, type Partial, type Target } from "../protocol";
import { openSource } from "./sources";
import type { Exchange, FromPage, ToPage } from "./transcript";

// A model that always takes its likeliest word would repeat its answer.
const RETRY_TEMPERATURE = 0.7;

export class ChatView implements vscode.WebviewViewProvider {
  private readonly history: History;
  private view?: vscode.WebviewView;
  private running?: vscode.CancellationTokenSource;

  constructor(
    private readonly connection: Connection,
    private readonly edits: Edits,
    private readonly root: vscode.Uri,
    store: vscode.Memento,
  ) {
    this.history = new History(store);
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    const folders = ["dist", "media"].map((name) => vscode.Uri.joinPath(this.root, name));
    view.webview.options = { enableScripts: true, localResourceRoots: folders };
    view.webview.html = page(view.webview, this.root);
    view.webview.onDidReceiveMessage((message: FromPage) =>
      this.receive(message).catch((error) => vscode.window.showErrorMessage(messageOf(error))),
    );
    view.onDidDispose(() => (this.view = undefined));
  }

  /** A past chat, or else a new one. */
  show(chat?: Chat): void {
    this.running?.cancel();
    this.history.switchTo(chat);
    this.draw(0);
  }

  async showPast(): Promise<void> {
    const chat = await choosePastChat(this.history);
    if (chat) {
      this.show(chat);
      await vscode.commands.executeCommand("midline.chat.focus");
    }
  }

  async ask(question: string, target?: Target, temperature?: number): Promise<void> {
    this.running?.cancel();
    const running = (this.running = new vscode.CancellationTokenSource());
    const chat = this.history.current;
    const messages = chat.exchanges
      // One that was refused would be refused again, and take this one with it.
      .filter((each) => each.answer || !each.error)
      .flatMap(({ question, selection, answer }) => [
        { role: "user", content: question, selection },
        ...(answer ? [{ role: "assistant", content: answer }] : []),
      ])
      .concat({ role: "user", content: question });
    const exchange: Exchange = {
      question,
      target,
      answer: "",
      files: [],
      sources: [],
      notes: [],
      busy: true,
      isWhole: false,
    };
    const index = chat.exchanges.push(exchange) - 1;
    chat.updatedAt = Date.now();
    const update = ({ context, text }: Partial) => {
      exchange.files = context?.files ?? exchange.files;
      exchange.sources = context?.sources ?? exchange.sources;
      exchange.notes = context?.notes ?? exchange.notes;
      exchange.selection = context?.selection ?? exchange.selection;
      exchange.answer += text ?? "";
      if (chat === this.history.current) {
        this.draw(index);
      }
    };
    update({});
    this.history.save();
    try {
      const params = { messages, temperature, ...target };
      const result = await this.connection.stream<ChatResult>(
        "midline/chat",
        params,
        update,
        running.token,
      );
      exchange.isWhole = result.finishReason === "stop";
      if (!exchange.isWhole) {
        exchange.notes.push("The answer was cut short.");
      }
    } catch (error) {
      if (running.token.isCancellationRequested) {
        exchange.notes.push("Stopped.");
      } else {
        exchange.error = messageOf(error);
      }
    }
    exchange.busy = false;
    update({});
    this.history.save();
  }

  private async regenerate(editor?: vscode.TextEditor): Promise<void> {
    const { exchanges } = this.history.current;
    const last = exchanges.at(-1);
    if (last && !last.busy) {
      exchanges.pop();
      const target = isCurrent(last.target) ? last.target : editor && targetOf(editor);
      await this.ask(last.question, target, last.answer ? RETRY_TEMPERATURE : undefined);
    }
  }

  private async offerMentions(typed: string, editor?: vscode.TextEditor): Promise<void> {
    const params = { typed, textDocument: editor && targetOf(editor).textDocument };
    const found = await this.connection.askQuietly<{ items: Choice[] }>("midline/mentions", params);
    this.post({ kind: "choices", typed, choices: found?.items ?? [] });
  }

  private async receive(message: FromPage): Promise<void> {
    const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
      (each) => each && isServed(each.document),
    );
    switch (message.kind) {
      case "ready":
        return this.draw(0);
      case "stop":
        return this.running?.cancel();
      case "ask":
        return this.ask(message.text, editor && targetOf(editor));
      case "regenerate":
        return this.regenerate(editor);
      case "mention":
        return this.offerMentions(message.text, editor);
      case "open":
        return openSource(message.source);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "apply":
      case "insert":
        if (!editor) {
          throw new Error("Open the file that the code is for.");
        }
        return message.kind === "apply"
          ? this.edits.merge(editor, message.text)
          : insertCode(editor, message.text);
    }
  }

  private draw(from: number): void {
    this.post({ kind: "draw", from, exchanges: this.history.current.exchanges.slice(from) });
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}

/** Whether its document is open and unchanged, so that its range still means the same. */
function isCurrent(target?: Target): boolean {
  return vscode.workspace.textDocuments.some(
    ({ uri, version }) =>
      uri.toString() === target?.textDocument.uri && version === target.textDocument.version,
  );
}

function page(webview: vscode.Webview, root: vscode.Uri): string {
  const url = (path: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, path)).toString();
  const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" href="${url("media/chat.css")}">
</head>
<body>
  <main id="log" role="log"></main>
  <div id="choices" role="listbox" aria-label="Files and symbols" hidden></div>
  <form>
    <textarea rows="2" aria-label="Question" aria-controls="choices" placeholder="Ask Midline. @ adds a file, a symbol or a folder"></textarea>
    <button id="send">Send</button>
    <button id="stop" type="button" hidden>Stop</button>
  </form>
  <script src="${url("dist/chat.js")}"></script>
</body>
</html>`;
}
