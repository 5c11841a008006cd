// Ghost text that stays while it is typed along, grows with no new key, and goes when dismissed.
//
// VS Code is answered from what is known already. Whatever the server says later is shown by
// having VS Code ask again.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { CAN_ASK_AGAIN, type Connection } from "./connection";
import { Offer, textOf } from "./offer";
import type { Grown } from "./protocol";
import { suggestsIn } from "./settings";

/** VS Code holds its suggest list back until it has been answered. */
const PATIENCE_MS = 150;

type Items = vscode.InlineCompletionItem[];
type Ask = vscode.InlineCompletionItemProvider["provideInlineCompletionItems"];

/** Where a suggestion is wanted. */
interface Place {
  document: vscode.TextDocument;
  version: number;
  position: vscode.Position;
  context: vscode.InlineCompletionContext;
  ask: Ask;
  requests: vscode.CancellationTokenSource;
  /** Whether the user came here by typing along the last suggestion. */
  isAlong?: boolean;
  /** The server's first answer. */
  fetching?: Promise<void>;
}

export class GhostText implements vscode.Disposable {
  private readonly listeners: vscode.Disposable[];
  private registration?: vscode.Disposable;
  private place?: Place;
  private offer?: Offer;
  /** The text that VS Code was last given for the place. Undefined while it still waits. */
  private given?: string;
  /** Whether VS Code may still be drawing a shorter text than it was given. */
  private isBehind = false;
  private showing = Promise.resolve();
  /** The document's version when the cursor last moved. */
  private movedAtVersion?: number;

  constructor(
    private readonly connection: Connection,
    private readonly extensionId: string,
  ) {
    this.listeners = [
      connection.onGrowth((grown) => this.grew(grown)),
      vscode.window.onDidChangeTextEditorSelection((event) => this.moved(event)),
      vscode.window.onDidChangeActiveTextEditor(() => this.forget()),
      vscode.workspace.onDidChangeTextDocument((change) => {
        if (this.offer?.isOutdatedBy(change)) {
          this.offer = undefined;
        }
      }),
    ];
  }

  async provide(
    document: vscode.TextDocument,
    position: vscode.Position,
    context: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
    ask: Ask,
  ): Promise<Items> {
    if (!suggestsIn(document)) {
      return [];
    }
    if (context.triggerKind === vscode.InlineCompletionTriggerKind.Invoke) {
      this.forget();
      const items = itemsOf(await ask(document, position, context, token));
      this.offer = items[0] && new Offer(document, position, items[0]);
      return items;
    }
    const early = this.place;
    const isAsked =
      early?.document === document &&
      early.version === document.version &&
      early.position.isEqual(position) &&
      this.given === undefined &&
      !(context.selectedCompletionInfo ?? early.context.selectedCompletionInfo);
    const place = isAsked ? early : this.askAt({ document, position, context, ask });
    if (!CAN_ASK_AGAIN) {
      await place.fetching;
    } else if (!place.isAlong) {
      await Promise.race([place.fetching, sleep(PATIENCE_MS)]);
    }
    const items = this.give(place);
    // After an accepted word or an undo, VS Code keeps the old text and files a longer one behind it.
    if (place.isAlong && this.isBehind) {
      setTimeout(() => this.showSoon(place));
    }
    return items;
  }

  /** VS Code does not tell of Escape, so that key also runs this. */
  async dismiss(): Promise<void> {
    this.forget();
    // More of it may have been on its way.
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  dispose(): void {
    this.forget();
    vscode.Disposable.from(...this.listeners).dispose();
    this.registration?.dispose();
  }

  private askAt(where: Pick<Place, "document" | "position" | "context" | "ask">): Place {
    this.place?.requests.cancel();
    this.given = undefined;
    const requests = new vscode.CancellationTokenSource();
    const place: Place = (this.place = { ...where, version: where.document.version, requests });
    place.isAlong = this.restAt(place) !== undefined;
    place.fetching = this.fetch(place);
    return place;
  }

  private forget(): void {
    this.place?.requests.cancel();
    this.place = this.offer = undefined;
  }

  /** With an entry of the suggest list highlighted, VS Code shows only what goes on from it. */
  private restAt(
    { document, position, context }: Place,
    offer = this.offer,
  ): vscode.InlineCompletionItem | undefined {
    const rest = offer?.restAt(document, position);
    const entry = context.selectedCompletionInfo;
    const typed = entry && document.getText(new vscode.Range(entry.range.start, position));
    return !entry || (typed + textOf(rest)).startsWith(entry.text) ? rest : undefined;
  }

  private give(place: Place): Items {
    if (place !== this.place) {
      return [];
    }
    const rest = this.restAt(place);
    this.given = textOf(rest);
    return rest ? [rest] : [];
  }

  private async fetch(place: Place): Promise<void> {
    const { document, position, requests } = place;
    // An entry that agrees with the suggestion is no reason for the server to start another.
    const context = place.isAlong
      ? { ...place.context, selectedCompletionInfo: undefined }
      : place.context;
    let item: vscode.InlineCompletionItem | undefined;
    try {
      [item] = itemsOf(await place.ask(document, position, context, requests.token));
    } catch {
      return; // It was cancelled, or the language client has logged why not.
    }
    if (!item || !this.isCurrent(place)) {
      return;
    }
    const offer = new Offer(document, position, item);
    const known = textOf(this.restAt(place));
    const text = textOf(this.restAt(place, offer));
    // It never shrinks.
    if (text && (text === known || !known.startsWith(text))) {
      this.offer = offer;
      this.isBehind ||= known !== "" && text !== known;
      this.showSoon(place);
    }
  }

  private isCurrent(place: Place): boolean {
    return place === this.place && place.document.version === place.version;
  }

  private grew({ uri, version }: Grown): void {
    const { place } = this;
    // After an edit, the place's position would mean another spot in the text.
    if (
      place?.document.uri.toString() === uri &&
      place.version === version &&
      this.isCurrent(place)
    ) {
      void this.fetch(place);
    }
  }

  private moved({ textEditor, kind }: vscode.TextEditorSelectionChangeEvent): void {
    const { document, selection } = textEditor;
    const { place } = this;
    if (document !== place?.document) {
      return;
    }
    const isAfterEdit = !this.isCurrent(place) && document.version !== this.movedAtVersion;
    this.movedAtVersion = document.version;
    if (!isAfterEdit && this.isStepAlong(place, selection)) {
      // At a closer, the key that accepts a word steps over it, and VS Code drops the rest.
      const next = this.askAt({ ...place, position: selection.active });
      this.given = "";
      this.showSoon(next);
    } else if (!this.isCurrent(place)) {
      // VS Code asks 50 ms after a key. The model can start now, if VS Code asked at the last one.
      const isKey = kind === vscode.TextEditorSelectionChangeKind.Keyboard && selection.isEmpty;
      const wasAsked = this.given !== undefined && !place.context.selectedCompletionInfo;
      if (isKey && wasAsked && suggestsIn(document)) {
        this.askAt({ ...place, position: selection.active });
      }
    } else if (!(selection.isEmpty && selection.active.isEqual(place.position))) {
      this.forget();
    }
  }

  private isStepAlong({ document, position }: Place, selection: vscode.Selection): boolean {
    const isForward = selection.isEmpty && selection.active.isAfter(position);
    return isForward && this.offer?.restAt(document, selection.active) !== undefined;
  }

  /** One at a time, as each would cancel the one before, and quick growth would never show. */
  private showSoon(place: Place): void {
    this.showing = this.showing
      .then(async () => {
        const text = textOf(this.restAt(place));
        const isNews = this.given !== undefined && (this.given !== text || this.isBehind);
        if (CAN_ASK_AGAIN && isNews && this.isCurrent(place)) {
          await this.show(place);
          this.isBehind &&= !this.isCurrent(place) || text !== textOf(this.restAt(place));
        }
      })
      .catch((error: unknown) => this.connection.log.warn(String(error)));
  }

  /**
   * VS Code asks again for the same place only of a provider that it has not asked there yet, so
   * each time gets a new one. Hiding and triggering would do too, but a Tab in between would indent.
   */
  private async show(place: Place): Promise<void> {
    let isTriggering = true;
    const provideInlineCompletionItems: Ask = (document, position, context, token) => {
      if (!isTriggering) {
        return [];
      }
      // After a key, this trigger takes the place of that key's request.
      if (document !== place.document || document.version !== place.version) {
        return this.provide(document, position, context, token, place.ask);
      }
      return this.place?.position.isEqual(position) ? this.give(this.place) : [];
    };
    const previous = this.registration;
    this.registration = vscode.languages.registerInlineCompletionItemProvider(
      { scheme: place.document.uri.scheme },
      { provideInlineCompletionItems },
    );
    await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", {
      explicit: false,
      providerId: this.extensionId,
    });
    isTriggering = false;
    previous?.dispose();
  }
}

function itemsOf(answer: Awaited<ReturnType<Ask>>): Items {
  return (Array.isArray(answer) ? answer : answer?.items) ?? [];
}
