"""Tabby's dialect: the `segments` of a completion request."""

from dataclasses import replace

from msgspec import Struct

from completion.suggest.request import SuggestRequest
from indexers import Snippet


class SentSnippet(Struct):
    filepath: str
    body: str


class Segments(Struct):
    prefix: str
    suffix: str | None = None
    filepath: str | None = None
    git_url: str | None = None
    declarations: list[SentSnippet] | None = None
    relevant_snippets_from_changed_files: list[SentSnippet] | None = None
    relevant_snippets_from_recently_opened_files: list[SentSnippet] | None = None

    def applied_to(self, request: SuggestRequest) -> SuggestRequest:
        groups = {
            "a declaration sent by the client": self.declarations,
            "a recent change sent by the client": self.relevant_snippets_from_changed_files,
            "an open file sent by the client": self.relevant_snippets_from_recently_opened_files,
        }
        return replace(
            request,
            prefix=self.prefix,
            suffix=self.suffix or "",
            location=self.filepath or None,
            git_url=self.git_url or None,
            snippets=[
                Snippet(sent.filepath, sent.body, reason)
                for reason, group in groups.items()
                for sent in group or ()
            ],
        )
