"""Tabby's `config.toml`, as Midline's settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from completion.base.errors import MidlineError
from completion.prompt import formats
from completion.upkeep.config_file import checked_value

Table = Mapping[str, Any]
# Tabby gives these the server's own address, and the others that of its API.
_KINDS_AT_THE_ROOT = ("llama.cpp", "ollama")
_KINDS = (*_KINDS_AT_THE_ROOT, "openai", "vllm", "deepseek")
_PLAIN_KEYS = {
    "model.completion.local.model_id": "model",
    "model.completion.local.parallelism": "parallelism",
    "model.completion.local.context_size": "context_size",
    "model.chat.local.model_id": "chat_model",
    "completion.max_decoding_tokens": "max_tokens",
    "server.completion_timeout": "upstream_timeout",
}
_NOT_NEEDED = {
    "model.embedding": "context needs no embeddings",
    "num_gpu_layers": "a model is on one device, or refused",
    "completion.max_input_length": "budgets are in tokens, and follow the device's speed",
}


@dataclass(slots=True)
class Imported:
    values: dict[str, Any] = field(default_factory=dict)
    # What was left out, each with why.
    skipped: list[str] = field(default_factory=list)

    def take(self, name: str, *words: object) -> bool:
        try:
            self.values[name] = checked_value(name, list(map(str, words)))
        except MidlineError as error:
            self.skipped.append(str(error))
        return name in self.values


def imported(tabby: Table) -> Imported:
    found = Imported()
    keys = dict(_flattened(tabby))
    _take_repositories(keys.pop("repositories", []), found)
    for role, prefix in (("completion", ""), ("chat", "chat_")):
        section = f"model.{role}.http."
        http = {key.removeprefix(section): keys.pop(key) for key in list(keys) if section in key}
        if http:
            _take_upstream(http, prefix, found)
    for key, value in keys.items():
        if key in _PLAIN_KEYS:
            found.take(_PLAIN_KEYS[key], value)
        else:
            reasons = [why for part, why in _NOT_NEEDED.items() if part in key]
            found.skipped.append(f"{key}: {reasons[0] if reasons else 'Midline has none like it'}.")
    return found


def _flattened(table: Table, path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{path}{key}.")
        else:
            yield path + key, value


def _take_repositories(repositories: object, found: Imported) -> None:
    taken = []
    for each in repositories if isinstance(repositories, list) else []:
        entry = each if isinstance(each, Mapping) else {}
        url = str(entry.get("git_url", ""))
        path = unquote(url.removeprefix("file://"))
        # As in file:///C:/src.
        path = path[1:] if path[2:3] == ":" else path
        if url.startswith("file://"):
            given = [path]
        else:
            refs = entry.get("refs") if isinstance(entry.get("refs"), list) else None
            given = [f"{url}#{ref}" for ref in refs] if refs else [url]
        try:
            taken += checked_value("repo", given)
        except MidlineError as error:
            found.skipped.append(str(error))
    if taken:
        found.values["repo"] = taken


def _take_upstream(http: Table, prefix: str, found: Imported) -> None:
    kind = str(http.get("kind", "openai/chat"))
    maker = kind.partition("/")[0]
    endpoint = str(http.get("api_endpoint", "")).rstrip("/")
    if (maker not in _KINDS and kind != "mistral/chat") or not urlsplit(endpoint).netloc:
        found.skipped.append(
            f"The {prefix}model of kind {kind}: an upstream needs an api_endpoint that speaks "
            "OpenAI's API."
        )
        return
    if maker in _KINDS_AT_THE_ROOT and not endpoint.endswith("/v1"):
        endpoint += "/v1"
    name = str(http.get("model_name", ""))
    found.take(f"{prefix}model", f"{endpoint}#{quote(name, safe=':/')}" if name else endpoint)
    if key := http.get("api_key"):
        found.take(f"{prefix}upstream_key", key)
    if not prefix and (template := http.get("prompt_template")):
        # A named format also has its family's markers for other files.
        named = formats.format_for_upstream(name, None, 0)
        found.take("model_format", named.name if formats.is_spelt_by(named, template) else template)
