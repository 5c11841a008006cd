"""Where build files say that an import leads: `tsconfig.json`, `go.mod` and `go.work`."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from indexers.languages.compiled.go import without_version
from indexers.retrieval.view import View

_MAX_CONFIGS = 8
# A string, to be kept; or a comment or a trailing comma, which tsconfig allows and JSON does not.
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")
_GO_MODULE = re.compile(r"^module\s+\"?([^\s\"]+)", re.MULTILINE)
_GO_FOLDER = re.compile(r"(?:^\s*(?:use\s+)?|=>\s*)(\.\.?(?:/\S*)?)\s*(?://.*)?$", re.MULTILINE)


class BuildFiles:
    def __init__(self, view: View) -> None:
        self._view = view
        self._texts: dict[str, str] = {}

    def places(self, family: str, module: str, importer: str) -> Iterator[str]:
        """Paths in the repository that the module may have, with no extension."""
        if family == "javascript":
            yield from self._by_tsconfig(module, importer)
        elif family == "go":
            yield from self._by_go_modules(module, importer)

    def _by_tsconfig(self, module: str, importer: str) -> Iterator[str]:
        nearest = self._nearest(importer, "tsconfig.json") or self._nearest(
            importer, "jsconfig.json"
        )
        pending = [nearest] if nearest else []
        for path in pending:
            folder = posixpath.dirname(path)
            try:
                text = _NOT_JSON.sub(lambda found: found[1] or "", self._text(path))
                config = json.loads(_TRAILING_COMMA.sub("", text))
                yield from _mapped(module, folder, config.get("compilerOptions") or {})
                related = [_joined(folder, each) for each in _related(config)]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue
            for name in related:
                options = (name, f"{name}.json", f"{name}/tsconfig.json")
                found = next(filter(self._text, options), None)
                if found and found not in pending and len(pending) < _MAX_CONFIGS:
                    pending.append(found)

    def _by_go_modules(self, module: str, importer: str) -> Iterator[str]:
        files = [path for name in ("go.mod", "go.work") if (path := self._nearest(importer, name))]
        folders = [posixpath.dirname(path) for path in files]
        for path in files:
            used = _GO_FOLDER.findall(self._text(path))
            folders += [_joined(posixpath.dirname(path), each) for each in used]
        for folder in folders:
            if declared := _GO_MODULE.search(self._text(_joined(folder, "go.mod"))):
                start = without_version(declared[1])
                if f"{module}/".startswith(f"{start}/"):
                    yield _joined(folder, "." + module.removeprefix(start))

    def _nearest(self, path: str, name: str) -> str | None:
        folders = path.split("/")[:-1]
        above = ("/".join([*folders[:depth], name]) for depth in range(len(folders), -1, -1))
        return next(filter(self._text, above), None)

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._view.text_of(path)
        return self._texts[path]


def _mapped(module: str, folder: str, options: dict[str, Any]) -> Iterator[str]:
    base = _joined(folder, options.get("baseUrl") or ".")
    patterns = options.get("paths") or {}
    for pattern in sorted(patterns, key=lambda each: -len(each.partition("*")[0])):
        start, star, end = pattern.partition("*")
        if module == pattern or (star and module.startswith(start) and module.endswith(end)):
            part = module.removeprefix(start).removesuffix(end)
            for target in patterns[pattern]:
                yield re.sub(
                    r"(?:\.d)?\.[cm]?[jt]sx?$", "", _joined(base, target.replace("*", part))
                )
    if options.get("baseUrl"):
        yield _joined(base, module)


def _related(config: dict[str, Any]) -> list[str]:
    extended = config.get("extends") or []
    references = [each["path"] for each in config.get("references") or []]
    return [*([extended] if isinstance(extended, str) else extended), *references]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
