// The language client's life: starting, and starting again when next needed.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  ErrorCodes,
  LanguageClient,
  type LanguageClientOptions,
  type Middleware,
  ProgressType,
  ResponseError,
  RevealOutputChannelOn,
} from "vscode-languageclient/node";
import { type Grown, messageOf, type Partial, type Status, type Target } from "./protocol";
import { gitUrl } from "./remote";
import { Refused, serverOptions, serverSetting } from "./transport";

const RETRY_MS = 3000;
const LONGEST_REJOIN_MS = 30_000;
const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));
// An older VS Code may take the trigger in ghostText.ts for a request by hand.
export const CAN_ASK_AGAIN = vscode.version.localeCompare("1.114", "en", { numeric: true }) >= 0;
const LOST: number[] = [
  ErrorCodes.PendingResponseRejected,
  ErrorCodes.ConnectionInactive,
  ErrorCodes.MessageWriteError,
];
const WENT_AWAY = "The Midline server went away before it had finished. Ask again.";
const PARTIAL = new ProgressType<Partial>();

export function isServed(document: vscode.TextDocument): boolean {
  return DOCUMENTS.some(({ scheme }) => scheme === document.uri.scheme);
}

export function targetOf({ document, selection: { start, end } }: vscode.TextEditor): Target {
  return {
    textDocument: { uri: document.uri.toString(), version: document.version },
    range: {
      start: { line: start.line, character: start.character },
      end: { line: end.line, character: end.character },
    },
  };
}

/** Failures go to the status item and the log, not to a pop-up at every key. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Connection {
  status: Status = { status: "connecting", problems: [] };
  readonly log = vscode.window.createOutputChannel("Midline", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onStatus = this.changed.event;
  private readonly grew = new vscode.EventEmitter<Grown>();
  readonly onGrowth = this.grew.event;
  private client?: LanguageClient;
  private queue = Promise.resolve();
  private retryAt = 0;
  private rejoinTimer?: NodeJS.Timeout;
  private rejoinMs = RETRY_MS;

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly middleware: Middleware,
  ) {}

  restart(): Promise<void> {
    return this.inTurn(async () => {
      await this.stop();
      await this.start();
    });
  }

  /** Called as the user types. It starts the local server if need be. */
  revive(): void {
    if (!this.client && Date.now() >= this.retryAt) {
      this.retryAt = Infinity;
      void this.inTurn(() => this.start());
    }
  }

  /** Connects to a server that is back. It starts none, so one that was stopped stays so. */
  rejoin(): void {
    if (this.status.status !== "offline" || this.status.refusal) {
      return;
    }
    if (serverSetting()) {
      void this.inTurn(() => this.start(true));
    } else {
      this.notify("midline/rejoin", {});
      this.rejoinLater();
    }
  }

  /** Dropped if there is no server. */
  notify(method: string, params: object): void {
    this.client?.sendNotification(method, params).catch((error) => this.log.warn(messageOf(error)));
  }

  /** For what nobody asked for by hand: with no server, or on a failure, there is no result. */
  async askQuietly<Result>(
    method: string,
    params: object,
    cancellation = new vscode.CancellationTokenSource().token,
  ): Promise<Result | undefined> {
    try {
      return await this.client?.sendRequest<Result>(method, params, cancellation);
    } catch (error) {
      this.log.debug(messageOf(error));
      return undefined;
    }
  }

  async stream<Result>(
    method: string,
    params: object,
    onPartial: (partial: Partial) => void,
    cancellation: vscode.CancellationToken,
  ): Promise<Result> {
    await this.inTurn(() => this.start());
    if (!this.client) {
      throw new Error(this.status.problems.join(" "));
    }
    const partialResultToken = randomUUID();
    const listener = this.client.onProgress(PARTIAL, partialResultToken, onPartial);
    try {
      return await this.client.sendRequest(method, { ...params, partialResultToken }, cancellation);
    } catch (error) {
      // Only the server's own refusals are written for the user.
      const isLost = !(error instanceof ResponseError) || LOST.includes(error.code);
      throw isLost && !cancellation.isCancellationRequested ? new Error(WENT_AWAY) : error;
    } finally {
      listener.dispose();
    }
  }

  async stop(): Promise<void> {
    clearTimeout(this.rejoinTimer);
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.log.warn(messageOf(error)));
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return (this.queue = this.queue.then(work));
  }

  private async start(quietly = false): Promise<void> {
    if (this.client) {
      return;
    }
    if (!vscode.workspace.isTrusted) {
      this.report({ status: "untrusted", problems: ["Trust this workspace to use Midline."] });
      return;
    }
    if (!quietly) {
      this.report({ status: "connecting", problems: [] });
    }
    let refusal: unknown;
    try {
      const options: LanguageClientOptions = {
        documentSelector: DOCUMENTS,
        initializationOptions: {
          replaceRestOfLine: true,
          statusUpdates: true,
          nextEditAction: false,
          growingSuggestions: CAN_ASK_AGAIN,
          gitUrl: await gitUrl(),
        },
        middleware: this.middleware,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: (error) => {
          refusal = error;
          return false;
        },
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            if (this.client === client) {
              this.client = undefined;
              this.retryAt = 0;
              this.report({ status: "offline", problems: ["The connection to Midline closed."] });
            }
            return { action: CloseAction.DoNotRestart, handled: true };
          },
        },
      };
      const server = await serverOptions(this.secrets);
      const client: LanguageClient = new QuietClient("midline", "Midline", server, options);
      client.onNotification("midline/status", (status: Status) => this.report(status));
      client.onNotification("midline/suggestionGrew", (grown: Grown) => this.grew.fire(grown));
      await client.start();
      this.client = client;
    } catch (error) {
      this.retryAt = Date.now() + RETRY_MS;
      this.report({
        status: "offline",
        problems: [messageOf(refusal ?? error)],
        refusal: error instanceof Refused ? error.refusal : undefined,
      });
    }
  }

  private report(status: Status): void {
    this.status = status;
    this.changed.fire();
    if (status.status === "offline") {
      this.rejoinLater();
    } else if (status.status !== "connecting") {
      this.rejoinMs = RETRY_MS;
    }
  }

  private rejoinLater(): void {
    clearTimeout(this.rejoinTimer);
    this.rejoinTimer = setTimeout(() => this.rejoin(), this.rejoinMs);
    this.rejoinMs = Math.min(1.5 * this.rejoinMs, LONGEST_REJOIN_MS);
  }
}
