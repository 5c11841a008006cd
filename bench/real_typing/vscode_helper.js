// An extension for bench.real_typing.vscode. It puts the text and the cursor where a script wants.

const { writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const vscode = require("vscode");

/** Whether anything had to change. */
async function arrange({ file, prefix, suffix }) {
  // The answer comes after the news of any key that was pressed before.
  await vscode.commands.executeCommand("noop");
  let editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.fsPath !== file) {
    editor = await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false });
  }
  const { document } = editor;
  const [actual, wanted] = [document.getText(), prefix + suffix];
  if (actual === wanted && document.offsetAt(editor.selection.active) === prefix.length) {
    return false;
  }
  const shorter = Math.min(actual.length, wanted.length);
  let [head, tail] = [0, 0];
  while (head < shorter && actual[head] === wanted[head]) head++;
  while (head + tail < shorter && actual.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
  const range = new vscode.Range(
    document.positionAt(head),
    document.positionAt(actual.length - tail),
  );
  await editor.edit((edit) => edit.replace(range, wanted.slice(head, wanted.length - tail)));
  const cursor = document.positionAt(prefix.length);
  editor.selection = new vscode.Selection(cursor, cursor);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  // The next key must not overtake the cursor.
  await vscode.commands.executeCommand("noop");
  return true;
}

exports.activate = () => {
  const server = createServer(async (request, response) => {
    const asked = await json(request);
    const hasChanged = await arrange(asked);
    if (hasChanged && asked.isKey) {
      // As the key that a person would have corrected it with does.
      void vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", {
        explicit: false,
      });
    }
    response.end(JSON.stringify(hasChanged));
  });
  server.listen(0, "127.0.0.1", () =>
    writeFileSync(process.env.BENCH_PORT_FILE, String(server.address().port)),
  );
};
