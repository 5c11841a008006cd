// Inline edit: the proposal is shown as a diff, and applied only on request.

import * as vscode from "vscode";
import { type Connection, isServed, targetOf } from "./connection";
import type { EditParams, EditResult, Partial } from "./protocol";

export const PROPOSAL_SCHEME = "midline-edit";

interface Proposal {
  document: vscode.TextDocument;
  version: number;
  range: vscode.Range;
  newText: string;
  preview: string;
}

export class Edits implements vscode.TextDocumentContentProvider {
  // By the query of the preview's URI.
  private readonly proposals = new Map<string, Proposal>();
  private count = 0;

  constructor(private readonly connection: Connection) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.proposals.get(uri.query)?.preview ?? "";
  }

  forget({ uri }: vscode.TextDocument): void {
    if (uri.scheme === PROPOSAL_SCHEME) {
      this.proposals.delete(uri.query);
    }
  }

  async ask(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isServed(editor.document)) {
      throw new Error("Open a file and select the code to edit.");
    }
    if (editor.selections.length > 1) {
      throw new Error(
        `There are ${editor.selections.length} selections, and an edit takes one. Select just one.`,
      );
    }
    const target = targetOf(editor);
    const instruction = await vscode.window.showInputBox({ prompt: "What should change?" });
    if (instruction?.trim()) {
      await this.propose({ ...target, instruction });
    }
  }

  async propose(params: EditParams): Promise<void> {
    const document = await vscode.workspace.openTextDocument(
      vscode.Uri.parse(params.textDocument.uri),
    );
    const result = await this.write(params);
    if (result) {
      await this.review(document, result, "The model changed nothing.");
      result.context?.notes.forEach((note) => void vscode.window.showInformationMessage(note));
    }
  }

  /** Proposes the file with a block of code from the chat merged into it. */
  async merge(editor: vscode.TextEditor, code: string): Promise<void> {
    const result = await this.connection.stream<EditResult>(
      "midline/merge",
      { ...targetOf(editor), code },
      () => {},
      new vscode.CancellationTokenSource().token,
    );
    await this.review(editor.document, result, "The file has this code already.");
  }

  private async review(
    document: vscode.TextDocument,
    result: EditResult,
    ifUnchanged: string,
  ): Promise<void> {
    const {
      newText,
      range: { start, end },
      textDocument: { version },
    } = result;
    checkUnchanged(document, version);
    const range = new vscode.Range(start.line, start.character, end.line, end.character);
    if (document.getText(range) === newText) {
      return void vscode.window.showInformationMessage(ifUnchanged);
    }
    const text = document.getText();
    const preview =
      text.slice(0, document.offsetAt(range.start)) +
      newText +
      text.slice(document.offsetAt(range.end));
    const { path } = document.uri;
    const uri = vscode.Uri.from({ scheme: PROPOSAL_SCHEME, path, query: String(++this.count) });
    this.proposals.set(uri.query, { document, version, range, newText, preview });
    const title = `${path.split("/").pop()}: proposed edit`;
    await vscode.commands.executeCommand("vscode.diff", document.uri, uri, title, {
      preview: false,
    });
  }

  /** Closes the diff in front. */
  async settle(accepted: boolean): Promise<void> {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    if (
      !(tab?.input instanceof vscode.TabInputTextDiff) ||
      tab.input.modified.scheme !== PROPOSAL_SCHEME
    ) {
      return;
    }
    const proposal = this.proposals.get(tab.input.modified.query);
    await vscode.window.tabGroups.close(tab);
    if (accepted && proposal) {
      const editor = await vscode.window.showTextDocument(proposal.document);
      checkUnchanged(proposal.document, proposal.version);
      if (!(await editor.edit((edit) => edit.replace(proposal.range, proposal.newText)))) {
        throw new Error("The edit could not be applied. Check that the file is writable.");
      }
    }
  }

  private write(params: EditParams): Thenable<EditResult | undefined> {
    const location = vscode.ProgressLocation.Notification;
    return vscode.window.withProgress(
      { location, title: "Midline is editing", cancellable: true },
      async (progress, cancellation) => {
        let written = "";
        const show = ({ text }: Partial) => {
          written += text ?? "";
          progress.report({ message: `line ${written.split("\n").length}` });
        };
        try {
          return await this.connection.stream<EditResult>(
            "midline/edit",
            params,
            show,
            cancellation,
          );
        } catch (error) {
          if (!cancellation.isCancellationRequested) {
            throw error;
          }
        }
      },
    );
  }
}

function checkUnchanged(document: vscode.TextDocument, version: number): void {
  if (document.isClosed || document.version !== version) {
    throw new Error("The file changed after the edit was asked for. Ask again.");
  }
}
