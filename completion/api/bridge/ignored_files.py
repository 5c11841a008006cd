"""The files that `.midlineignore` keeps from a server that cannot read this machine's disk."""

from pathlib import Path
from typing import Any

from completion.chat.diffs import paths_in, sections_of
from indexers.files.ignore import is_listed
from indexers.files.locations import is_absolute, path_of


class IgnoredFiles:
    def __init__(self) -> None:
        # The server has missed their changes, so each stays withheld until it is opened again.
        self._withheld: set[str] = set()

    def withholds(self, uri: str, is_opening: bool = False) -> bool:
        if is_opening:
            self._withheld.discard(uri)
        if uri not in self._withheld and _is_listed(uri):
            self._withheld.add(uri)
        return uri in self._withheld

    def visible_part(self, diff: str, root_uri: str) -> str:
        root = path_of(root_uri)
        return "".join(
            section
            for section in sections_of(diff)
            if not any(_is_listed(f"{root}/{path}") for path in paths_in(section))
        )

    def visible_context(self, params: dict[str, Any]) -> dict[str, Any]:
        """The params of `midline/editorContext`, less the text of ignored files."""
        definitions = [
            each for each in params.get("definitions", []) if not _is_listed(each["uri"])
        ]
        copied = params.get("copied")
        is_visible = copied and not _is_listed(copied["uri"])
        return params | {"definitions": definitions, "copied": copied if is_visible else None}


def _is_listed(location: str) -> bool:
    path = path_of(location)
    return is_absolute(path) and is_listed(Path(path))
