"""What the bridge remembers of a session, so that a new server can take it over."""

import contextlib
from collections.abc import Iterator
from typing import Any

from lsprotocol import types

from completion.api.lsp.documents import Document

Json = dict[str, Any]
REPLAY_ID = "midline-replay"
# Answering a malformed message is the server's job.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class Session:
    def __init__(self) -> None:
        self.wants_status = False
        self._greeting: Json = {}
        self._encoding = "utf-16"
        self._documents: dict[str, Document] = {}
        self._unanswered: dict[object, str] = {}
        self._progress_tokens: set[object] = set()

    def editor_said(self, message: Json) -> None:
        with contextlib.suppress(*_MALFORMED):
            method, params = message["method"], message.get("params", {})
            if "id" in message:
                self._unanswered[message["id"]] = method
            if method == types.INITIALIZE and not self._greeting:
                self._greeting = dict(params)
                self.wants_status = params["initializationOptions"]["statusUpdates"] is True
            elif method == types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS:
                event, before = params["event"], self._greeting.get("workspaceFolders") or []
                removed = {folder["uri"] for folder in event["removed"]}
                kept = [folder for folder in before if folder["uri"] not in removed]
                self._greeting["workspaceFolders"] = kept + event["added"]
            else:
                self._follow_document(method, params)

    def server_said(self, message: Json) -> None:
        with contextlib.suppress(*_MALFORMED):
            if "method" not in message:
                if self._unanswered.pop(message["id"]) == types.INITIALIZE:
                    self._encoding = message["result"]["capabilities"]["positionEncoding"]
            elif message["method"] == types.PROGRESS:
                token, kind = message["params"]["token"], message["params"]["value"]["kind"]
                if kind == "end":
                    self._progress_tokens.discard(token)
                else:
                    self._progress_tokens.add(token)

    def abandon(self) -> tuple[dict[object, str], set[object]]:
        """The requests and the progress bars that a lost server will never finish."""
        left = self._unanswered, self._progress_tokens
        self._unanswered, self._progress_tokens = {}, set()
        return left

    def replay(self) -> Iterator[Json]:
        if not self._greeting:
            return
        yield {"id": REPLAY_ID, "method": types.INITIALIZE, "params": self._greeting}
        yield {"method": types.INITIALIZED, "params": {}}
        for uri, each in self._documents.items():
            item = {"languageId": each.language, "version": each.version, "text": each.text}
            params = {"textDocument": {"uri": uri, **item}}
            yield {"method": types.TEXT_DOCUMENT_DID_OPEN, "params": params}

    def _follow_document(self, method: str, params: Json) -> None:
        item = params["textDocument"]
        if method == types.TEXT_DOCUMENT_DID_OPEN:
            self._documents[item["uri"]] = Document(
                item["text"], item["languageId"], item["version"], self._encoding
            )
        elif method == types.TEXT_DOCUMENT_DID_CHANGE:
            document = self._documents[item["uri"]]
            document.version = item["version"]
            for change in params["contentChanges"]:
                document.apply(_change(change))
        elif method == types.TEXT_DOCUMENT_DID_CLOSE:
            del self._documents[item["uri"]]


def _change(change: Json) -> types.TextDocumentContentChangeEvent:
    if not (span := change.get("range")):
        return types.TextDocumentContentChangeWholeDocument(change["text"])
    ends = types.Position(**span["start"]), types.Position(**span["end"])
    return types.TextDocumentContentChangePartial(types.Range(*ends), change["text"])
