// The two ways to a server: the `midline lsp` program, or a WebSocket.

import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import * as vscode from "vscode";
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  type DataCallback,
  type Message,
  type ServerOptions,
} from "vscode-languageclient/node";
import which from "which";
import WebSocket from "ws";
import { IgnoredFiles } from "./ignored";
import { messageOf, type Refusal } from "./protocol";

const HANDSHAKE_MS = 15_000;

/** The server is there, but wants another token. */
export class Refused extends Error {
  constructor(
    readonly refusal: Refusal,
    host: string,
  ) {
    const fault =
      refusal === "wrong token" ? "refused the token, which is wrong or was revoked" : refusal;
    super(`The Midline server at ${host} ${fault}. Run "Midline: Set Server Token".`);
  }
}

export function serverSetting(): string {
  return vscode.workspace.getConfiguration("midline").get("server", "").trim();
}

/** A token is kept per server, so that changing the URL never sends it elsewhere. */
export function tokenKey(): string {
  return `token ${socketUrl().origin}`;
}

export async function findProgram(): Promise<string> {
  const setting = vscode.workspace.getConfiguration("midline").get("path", "") || "midline";
  // An editor started from the desktop often lacks uv's folder in its PATH.
  const path = [process.env.PATH, join(homedir(), ".local", "bin")].join(delimiter);
  const found = await which(setting.replace(/^~(?=[/\\])/, homedir), { path, nothrow: true });
  if (!found) {
    throw new Error(
      `Cannot find ${setting}. Run "midline install vscode", or set midline.path or midline.server.`,
    );
  }
  return found;
}

export async function serverOptions(secrets: vscode.SecretStorage): Promise<ServerOptions> {
  if (!serverSetting()) {
    // The server outlives this window, so it must not hold the workspace's folder open.
    return { command: await findProgram(), args: ["lsp"], options: { cwd: homedir() } };
  }
  const socket = await open(socketUrl(), await secrets.get(tokenKey()));
  const reader = new Reader(socket);
  const writer = new Writer(socket, new IgnoredFiles((reply) => reader.deliver(reply)));
  return () => Promise.resolve({ reader, writer });
}

function socketUrl(): URL {
  const address = serverSetting().replace(/^http/i, "ws");
  if (!/^wss?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Error("Set midline.server to an http(s) or ws(s) URL.");
  }
  const url = new URL(address);
  url.pathname = url.pathname.replace(/(\/v1|\/lsp)?\/*$/, "/lsp");
  return url;
}

async function open(url: URL, token: string | undefined): Promise<WebSocket> {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  try {
    const socket = new WebSocket(url, { headers, handshakeTimeout: HANDSHAKE_MS });
    await new Promise((resolve, reject) => socket.once("open", resolve).on("error", reject));
    return socket;
  } catch (error) {
    const status = /response: (\d+)/.exec(messageOf(error))?.[1];
    if (status === "401") {
      throw new Refused(token ? "wrong token" : "needs a token", url.host);
    }
    throw new Error(whyNotOpen(url, messageOf(error), status));
  }
}

function whyNotOpen({ host }: URL, failure: string, status?: string): string {
  if (status === "403") {
    return `The server at ${host} does not answer to that name. Start it with --allowed-host.`;
  } else if (status) {
    return `The server at ${host} answered HTTP ${status}. Check midline.server and any proxy.`;
  }
  return `Cannot reach a Midline server at ${host} (${failure}). Check that it is running.`;
}

class Reader extends AbstractMessageReader {
  deliver: DataCallback = () => {};

  constructor(private readonly socket: WebSocket) {
    super();
  }

  listen(callback: DataCallback): vscode.Disposable {
    this.deliver = callback;
    this.socket.on("close", () => this.fireClose());
    this.socket.on("message", (frame: Buffer) => {
      try {
        callback(JSON.parse(frame.toString()) as Message);
      } catch (error) {
        this.fireError(error);
      }
    });
    return new vscode.Disposable(() => this.socket.close());
  }
}

class Writer extends AbstractMessageWriter {
  constructor(
    private readonly socket: WebSocket,
    private readonly ignored: IgnoredFiles,
  ) {
    super();
  }

  async write(message: Message): Promise<void> {
    const allowed = this.ignored.filter(message);
    if (allowed) {
      // The reader reports a closed socket.
      await new Promise((resolve) => this.socket.send(JSON.stringify(allowed), resolve));
    }
  }

  end(): void {
    this.socket.close();
  }
}
