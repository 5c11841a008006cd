"""What the bridge remembers of a session, so that a new server can take it over."""

import contextlib
from collections.abc import Iterator
from typing import Any

from completion.api.change_wire import did_change_from
from completion.workspace.document import Document

Json = dict[str, Any]
REPLAY_ID = "midline-replay"
# Answering a malformed message is the server's job.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class ReplayLog:
    def __init__(self) -> None:
        self.wants_status = False
        self._greeting: Json = {}
        self._encoding = "utf-16"
        self._documents: dict[str, Document] = {}
        self._unanswered: dict[object, str] = {}
        self._progress_tokens: set[object] = set()

    def editor_said(self, message: Json, is_too_large: bool = False) -> str | None:
        """The URI of a document that it has given up for its size."""
        with contextlib.suppress(*_MALFORMED):
            method = message["method"]
            params = message.get("params", {})
            if "id" in message:
                self._unanswered[message["id"]] = method
            if method == "initialize" and not self._greeting:
                self._greeting = dict(params)
                self.wants_status = params["initializationOptions"]["statusUpdates"] is True
            elif method == "workspace/didChangeWorkspaceFolders":
                event = params["event"]
                before = self._greeting.get("workspaceFolders") or []
                removed = {folder["uri"] for folder in event["removed"]}
                kept = [folder for folder in before if folder["uri"] not in removed]
                self._greeting["workspaceFolders"] = kept + event["added"]
            elif is_too_large:
                self._documents.pop(uri := str(params["textDocument"]["uri"]), None)
                return uri
            else:
                self._follow_document(method, params)
        return None

    def server_said(self, message: Json) -> None:
        with contextlib.suppress(*_MALFORMED):
            if "method" not in message:
                if self._unanswered.pop(message["id"]) == "initialize":
                    self._encoding = message["result"]["capabilities"]["positionEncoding"]
            elif message["method"] == "$/progress":
                token = message["params"]["token"]
                kind = message["params"]["value"]["kind"]
                if kind == "end":
                    self._progress_tokens.discard(token)
                else:
                    self._progress_tokens.add(token)

    def has_open(self, uri: str) -> bool:
        return uri in self._documents

    def abandon(self) -> tuple[dict[object, str], set[object]]:
        """The requests and the progress bars that a lost server will never finish."""
        left = self._unanswered, self._progress_tokens
        self._unanswered = {}
        self._progress_tokens = set()
        return left

    def replay(self) -> Iterator[Json]:
        if not self._greeting:
            return
        yield {"id": REPLAY_ID, "method": "initialize", "params": self._greeting}
        yield {"method": "initialized", "params": {}}
        for uri, each in list(self._documents.items()):
            item = {"languageId": each.language, "version": each.version, "text": each.text}
            params = {"textDocument": {"uri": uri, **item}}
            yield {"method": "textDocument/didOpen", "params": params}

    def _follow_document(self, method: str, params: Json) -> None:
        item = params["textDocument"]
        if method == "textDocument/didOpen":
            self._documents[item["uri"]] = Document(
                item["text"], item["languageId"], item["version"], self._encoding
            )
        elif method == "textDocument/didChange":
            document = self._documents[item["uri"]]
            change = did_change_from(params)
            document.commit(change.update_of(document))
            document.version = change.text_document.version
        elif method == "textDocument/didClose":
            del self._documents[item["uri"]]
