// A commit message for the staged changes, put in the Source Control view's box.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import type { Connection } from "./connection";
import type { CommitMessage } from "./protocol";

const DIFF = [
  ...["-c", "core.quotePath=false", "diff", "--cached", "--no-color", "--no-ext-diff"],
  ...["--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"],
];
const LOG = ["log", "-20", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s"];
const MOST_CHARS = 2 << 20;
/** The last message that was written for each repository, by its root. */
const written = new Map<string, string>();

// The part of the built-in git extension's API that is used here.
interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
}

interface Git {
  git: { path: string };
  repositories: Repository[];
  getRepository(uri: vscode.Uri): Repository | null;
}

export async function writeCommitMessage(
  connection: Connection,
  clicked?: vscode.SourceControl,
): Promise<void> {
  const extension = vscode.extensions.getExtension<{ getAPI(version: 1): Git }>("vscode.git");
  const git = (await extension?.activate())?.getAPI(1);
  const place = clicked?.rootUri ?? vscode.window.activeTextEditor?.document.uri;
  const repository = (place && git?.getRepository(place)) ?? git?.repositories[0];
  if (!git || !repository) {
    throw new Error("Open a folder that is a git repository first.");
  }
  const options = { cwd: repository.rootUri.fsPath, maxBuffer: 128 * MOST_CHARS };
  const run = async (command: string[]) =>
    (await promisify(execFile)(git.git.path, command, options)).stdout;
  const params = {
    diff: (await run(DIFF)).slice(0, MOST_CHARS),
    rootUri: repository.rootUri.toString(),
    // Before the first commit there is no log.
    recentSubjects: (await run(LOG).catch(() => "")).split("\n").filter(Boolean),
  };
  const location = vscode.ProgressLocation.Notification;
  const made = await vscode.window.withProgress(
    { location, title: "Midline is writing a commit message", cancellable: true },
    (_, cancellation) =>
      connection
        .stream<CommitMessage>("midline/commitMessage", params, () => {}, cancellation)
        .catch((error: unknown) => {
          if (!cancellation.isCancellationRequested) {
            throw error;
          }
        }),
  );
  if (made) {
    // It replaces the last one, but what the user has written stays.
    const { inputBox } = repository;
    const last = written.get(params.rootUri);
    const text = inputBox.value.replaceAll("\r\n", "\n").trimEnd();
    const own = last && `\n${text}`.endsWith(`\n${last}`) ? text.slice(0, -last.length) : text;
    inputBox.value = [own.trimEnd(), made.text].filter(Boolean).join("\n\n");
    written.set(params.rootUri, made.text);
    await vscode.commands.executeCommand("workbench.view.scm");
    made.notes.forEach((note) => void vscode.window.showInformationMessage(note));
  }
}
