"""The places that a real language server renames. Its programs must be on the path.

npm install --global pyright typescript@5 typescript-language-server@4
"""

import json
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from indexers.files.locations import path_of

_SERVERS = {
    "python": ("pyright-langserver", "*.py"),
    "typescript": ("typescript-language-server", "*.ts"),
}
_TSCONFIG = {
    "compilerOptions": {
        "target": "esnext",
        "moduleResolution": "bundler",
        "module": "esnext",
        "strict": True,
        "noEmit": True,
        "allowImportingTsExtensions": True,
    }
}
_NAME = re.compile(r"(?<![\w$#])[A-Za-z_]\w*(?![\w$])")


class Place(NamedTuple):
    path: str
    line: int
    column: int


class Symbol(NamedTuple):
    name: str
    definition: Place
    # All other places that the server's rename changes.
    uses: list[Place]


class LanguageServer:
    def __init__(self, root: Path, language: str) -> None:
        program, pattern = _SERVERS[language]
        if (found := shutil.which(program)) is None:
            sys.exit(f"{program} is not on the path.\n{__doc__}")
        if language == "typescript":
            (root / "tsconfig.json").write_text(json.dumps(_TSCONFIG), encoding="utf-8")
        self._root = root
        self._language = language
        paths = sorted(root.rglob(pattern))
        self._lines = {
            path.relative_to(root).as_posix(): path.read_text(encoding="utf-8").split("\n")
            for path in paths
        }
        self._opened: set[str] = set()
        self._n_requests = 0
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([found, "--stdio"], stdin=pipe, stdout=pipe)
        folder = {"uri": root.as_uri(), "name": root.name}
        start = {"processId": None, "rootUri": root.as_uri(), "workspaceFolders": [folder]}
        # The server that answers while a project loads sees only the open file.
        options = {
            "tsserver": {"useSyntaxServer": "never"},
            "disableAutomaticTypingAcquisition": True,
        }
        self._ask("initialize", start | {"capabilities": {}, "initializationOptions": options})
        self._send({"method": "initialized", "params": {}})

    def symbols(self, seed: int) -> Iterator[Symbol]:
        """Definitions in random order, each of which is used somewhere."""
        names = [
            (found[0], Place(path, number, found.start()))
            for path, lines in self._lines.items()
            for number, line in enumerate(lines)
            if line.isascii()
            for found in _NAME.finditer(line)
            if not found[0].startswith("__") and found[0] not in ("self", "cls", "constructor")
        ]
        random.Random(seed).shuffle(names)
        for name, place in names:
            defined = self._ask("textDocument/definition", self._at(place)) or []
            if [self._place_of(each["uri"], each) for each in defined[:1]] == [place]:
                uses = {each for each in self._renamed(place) if self._spells(each, name)}
                if place in uses and len(uses) > 1:
                    yield Symbol(name, place, sorted(uses - {place}))

    def close(self) -> None:
        self._ask("shutdown", None)
        self._send({"method": "exit"})
        self._process.communicate()

    def _renamed(self, place: Place) -> list[Place]:
        answer = self._ask("textDocument/rename", self._at(place) | {"newName": "renamed"}) or {}
        by_file = answer.get("changes") or {
            each["textDocument"]["uri"]: each["edits"] for each in answer.get("documentChanges", ())
        }
        edits = [(uri, edit) for uri, edits in by_file.items() for edit in edits]
        # At `export { a }`, TypeScript keeps the old name for importers. Midline goes on to them.
        if any(" as " in edit["newText"] for _, edit in edits):
            context = {"context": {"includeDeclaration": True}}
            used = self._ask("textDocument/references", self._at(place) | context)
            edits += [(each["uri"], each) for each in used]
        return [self._place_of(uri, edit) for uri, edit in edits]

    def _spells(self, place: Place, name: str) -> bool:
        """In code: the servers also rewrite links in documentation comments, which are prose."""
        line = self._lines[place.path][place.line] if place.path in self._lines else ""
        is_comment = self._language == "typescript" and line.lstrip().startswith(("*", "/*"))
        return line.startswith(name, place.column) and not is_comment

    def _place_of(self, uri: str, ranged: dict[str, Any]) -> Place:
        start = ranged["range"]["start"]
        path = path_of(uri).removeprefix(f"{self._root.as_posix()}/")
        return Place(path, start["line"], start["character"])

    def _at(self, place: Place) -> dict[str, Any]:
        uri = (self._root / place.path).as_uri()
        if uri not in self._opened:
            self._opened.add(uri)
            text = "\n".join(self._lines[place.path])
            document = {"uri": uri, "languageId": self._language, "version": 1, "text": text}
            self._send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        position = {"line": place.line, "character": place.column}
        return {"textDocument": {"uri": uri}, "position": position}

    def _ask(self, method: str, params: object) -> Any:
        assert self._process.stdout
        self._n_requests += 1
        self._send({"id": self._n_requests, "method": method, "params": params})
        while True:
            headers = b"".join(iter(self._process.stdout.readline, b"\r\n"))
            length = int(re.findall(rb"Length: (\d+)", headers)[0])
            message = json.loads(self._process.stdout.read(length))
            if "method" not in message:
                return message.get("result")
            if "id" in message:
                self._send({"id": message["id"], "result": None})

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()
