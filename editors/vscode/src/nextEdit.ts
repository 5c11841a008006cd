// Asking for the next edit once typing pauses. Tab goes to it, and Tab again makes it.

import * as vscode from "vscode";
import { type Connection, isServed } from "./connection";
import { EditDisplay } from "./editDisplay";
import type { NextEdit } from "./protocol";
import { hasListEntries } from "./suggestList";

const PAUSE_MS = 350;

function rangeOf({ range: { start, end } }: NextEdit): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

function isIn(edit: NextEdit, document: vscode.TextDocument): boolean {
  return vscode.Uri.parse(edit.textDocument.uri).toString() === document.uri.toString();
}

function countOf({ remaining, mayBeMore }: NextEdit): string {
  return remaining ? ` (${remaining}${mayBeMore ? "+" : ""} left)` : "";
}

/** Whether the document still is what the edit was made for. */
function fits({ textDocument, range, oldLines }: NextEdit, document: vscode.TextDocument): boolean {
  const first = range.start.line;
  return (
    [null, document.version].includes(textDocument.version) &&
    first + oldLines.length <= document.lineCount &&
    oldLines.every((line, index) => document.lineAt(first + index).text === line)
  );
}

export class NextEdits implements vscode.Disposable {
  private readonly display = new EditDisplay();
  private readonly listeners: vscode.Disposable[];
  private edit?: NextEdit;
  private timer?: NodeJS.Timeout;
  private asking?: vscode.CancellationTokenSource;
  /** Where a Tab or an accepted edit left the cursor. Tab there is not for indenting. */
  private landing?: vscode.Position;
  private isMoving = false;
  private claimed = "";
  /** Whether the last key for an edit was Escape, so that another ends the run. */
  private hasSkipped = false;
  private isListOpen = false;
  /** Where the last key left the cursor, if it was one that opens the suggest list. */
  private typedUpTo?: vscode.Position;

  constructor(private readonly connection: Connection) {
    this.listeners = [
      vscode.workspace.onDidChangeTextDocument((change) => this.changed(change)),
      vscode.window.onDidChangeActiveTextEditor(() => this.isMoving || this.forget()),
      vscode.window.onDidChangeTextEditorSelection(({ selections }) => {
        const hasStayed = selections.some((each) => this.typedUpTo?.isEqual(each.active));
        this.listIs(this.isListOpen && hasStayed);
      }),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.draw()),
      vscode.workspace.onDidChangeConfiguration(
        (change) => change.affectsConfiguration("midline") && this.forget(),
      ),
    ];
  }

  async take(): Promise<void> {
    const { edit } = this;
    const editor = vscode.window.activeTextEditor;
    if (!edit || !editor || this.isMoving) {
      return;
    }
    this.isMoving = true;
    try {
      await (this.isAt(edit, editor) ? this.accept(edit, editor) : this.jump(edit));
    } finally {
      this.isMoving = false;
      this.draw();
    }
  }

  async closeList(): Promise<void> {
    await vscode.commands.executeCommand("hideSuggestWidget");
    this.listIs(false);
  }

  async dismiss(): Promise<void> {
    const { edit } = this;
    if (!edit) {
      return;
    }
    const goesOn = !this.hasSkipped && ((edit.remaining ?? 0) > 1 || edit.mayBeMore);
    this.hasSkipped = true;
    this.typedUpTo = undefined;
    this.forget();
    await this.tell("midline.editDismissed", edit);
    if (goesOn && this.hasSkipped) {
      await this.ask();
    }
  }

  dispose(): void {
    this.forget();
    vscode.Disposable.from(this.display, ...this.listeners).dispose();
  }

  private changed({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (!isServed(document) || !contentChanges.length) {
      return;
    }
    this.forget();
    this.landing = undefined;
    this.hasSkipped = this.isListOpen = false;
    const key = contentChanges.find(({ text }) => /^[\w$.]$/.test(text));
    this.typedUpTo = key?.range.start.translate(0, 1);
    if (document === vscode.window.activeTextEditor?.document) {
      this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
    }
  }

  private listIs(isOpen: boolean): void {
    this.isListOpen = isOpen;
    this.draw();
  }

  private async ask(): Promise<void> {
    clearTimeout(this.timer);
    const editor = vscode.window.activeTextEditor;
    const settings = vscode.workspace.getConfiguration("midline", editor?.document);
    if (!editor || !settings.get("nextEdit", true) || !settings.get("suggest", true)) {
      return;
    }
    const { uri, version } = editor.document;
    const { line, character } = editor.selection.active;
    const { token } = (this.asking = new vscode.CancellationTokenSource());
    const answer = await this.connection.askQuietly<{ edit: NextEdit | null }>(
      "midline/nextEdit",
      { textDocument: { uri: uri.toString(), version }, position: { line, character } },
      token,
    );
    const { active } = editor.selection;
    const isTyping = answer?.edit && this.typedUpTo?.isEqual(active);
    const isListOpen = isTyping ? await hasListEntries(editor.document, active) : false;
    if (!token.isCancellationRequested) {
      this.edit = answer?.edit ?? undefined;
      this.listIs(isListOpen);
    }
  }

  private isAt(edit: NextEdit, { document, selection }: vscode.TextEditor): boolean {
    const { start, end } = edit.range;
    const { line } = selection.active;
    return isIn(edit, document) && start.line <= line && line <= end.line;
  }

  private async jump(edit: NextEdit): Promise<void> {
    const { start } = rangeOf(edit);
    const active = vscode.window.activeTextEditor;
    const editor =
      active && isIn(edit, active.document)
        ? active
        : await vscode.window.showTextDocument(vscode.Uri.parse(edit.textDocument.uri));
    if (!fits(edit, editor.document)) {
      return this.forget();
    }
    this.landing = start;
    editor.selection = new vscode.Selection(start, start);
    editor.revealRange(rangeOf(edit), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private async accept(edit: NextEdit, editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const range = rangeOf(edit);
    const tailLength = document.getText().length - document.offsetAt(range.end);
    if (
      !fits(edit, document) ||
      !(await editor.edit((each) => each.replace(range, edit.newText)))
    ) {
      return this.forget();
    }
    const end = (this.landing = document.positionAt(document.getText().length - tailLength));
    editor.selection = new vscode.Selection(end, end);
    void this.tell("midline.editAccepted", edit);
    void this.ask();
  }

  private tell(command: string, { id }: NextEdit): Promise<unknown> {
    return this.connection.askQuietly("workspace/executeCommand", { command, arguments: [id] });
  }

  private forget(): void {
    clearTimeout(this.timer);
    this.asking?.cancel();
    if (this.edit) {
      this.edit = undefined;
      this.display.clear();
      this.claim("");
    }
  }

  private draw(): void {
    const { edit } = this;
    const editor = vscode.window.activeTextEditor;
    if (!edit || !editor) {
      return;
    }
    const range = rangeOf(edit);
    const { document, selection, visibleRanges } = editor;
    const { active } = selection;
    const isHere = isIn(edit, document);
    const isIndenting =
      !document.lineAt(active).text.slice(0, active.character).trim() &&
      !this.landing?.isEqual(active);
    this.claim(this.isListOpen ? "list" : isIndenting ? "escape" : "tab");
    if (isHere) {
      this.display.showChange(editor, range, edit.newText);
    }
    const line = `line ${range.start.line + 1}`;
    const hasTab = !isIndenting && !this.isListOpen;
    const key = hasTab ? "Tab:" : "Next edit:";
    const hint = (row: number, text: string) =>
      this.display.showHint(editor, row, `${text}${countOf(edit)}`.trim());
    if (!isHere) {
      const path = vscode.workspace.asRelativePath(vscode.Uri.parse(edit.textDocument.uri));
      hint(active.line, `${key} go to ${path}, ${line}`);
    } else if (this.isAt(edit, editor)) {
      hint(range.end.line, hasTab ? "Tab: accept" : "");
    } else if (visibleRanges.some((visible) => visible.contains(range.start))) {
      hint(range.end.line, hasTab ? "Tab: go here" : "");
    } else {
      hint(active.line, `${key} go to ${line} ${range.start.isBefore(active) ? "↑" : "↓"}`);
    }
  }

  /** Which keys are for the edit: none, Escape alone, or Tab too, unless the list is open. */
  private claim(keys: string): void {
    if (keys !== this.claimed) {
      this.claimed = keys;
      void vscode.commands.executeCommand("setContext", "midline.nextEditKeys", keys);
    }
  }
}
