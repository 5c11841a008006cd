"""What Tabby and Ollama call models."""

import re

from completion.base.roles import Role
from completion.models.sources.catalogue import CATALOGUE, CatalogueEntry
from completion.models.sources.local_copies import family_of

_NOT_NEEDED = "Midline finds context without embeddings, so leave it out"
# Those of Tabby's registry that the catalogue lacks, each with what to do.
_TABBY_ONLY = {
    "codeqwen-7b": "Try its Hugging Face id, Qwen/CodeQwen1.5-7B",
    "codeqwen-7b-chat": "Try its Hugging Face id, Qwen/CodeQwen1.5-7B-Chat",
    "codestral-22b": "Try its Hugging Face id, mistralai/Codestral-22B-v0.1",
    "yi-coder-9b-chat": "Try its Hugging Face id, 01-ai/Yi-Coder-9B-Chat",
    "qwen2.5-coder-32b-instruct": "Try its Hugging Face id, Qwen/Qwen2.5-Coder-32B-Instruct",
    "qwen3-8b": "Try its Hugging Face id, Qwen/Qwen3-8B",
    "qwen3-14b": "Try its Hugging Face id, Qwen/Qwen3-14B",
    "qwen3-32b": "Try its Hugging Face id, Qwen/Qwen3-32B",
    "deepseek-coder-v2-lite": "Serve it with llama-server or Ollama, and name that URL",
    "nomic-embed-text": _NOT_NEEDED,
    "jina-embeddings-v2-code": _NOT_NEEDED,
}
# In Ollama, a tag with no role means the chat model, but for these.
_BASE_BY_DEFAULT = ("starcoder:", "starcoder2:", "codegemma:2b")
_SIZE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?[bm])(?![a-z])")


def advice_on_tabby_name(name: str) -> str | None:
    if advice := _TABBY_ONLY.get(name.lower().removeprefix("tabbyml/")):
        return (
            f"{name} is a model of Tabby's that Midline does not know by name. {advice}. "
            "`midline models` lists the files that Tabby has downloaded."
        )
    return None


def entry_for_ollama_name(name: str) -> CatalogueEntry | None:
    """The catalogue's entry for an Ollama name, such as `qwen2.5-coder:1.5b-base`."""
    if not (found := re.fullmatch(r"([\w.-]+):([\w.-]+)", name.lower())):
        return None
    family, tag = found.groups()
    size = _SIZE.findall(tag)[:1]
    variant = _SIZE.sub("", tag).strip("-")
    # The catalogue has no particular quantisation or tuning.
    if variant not in ("", "base", "code", "instruct", "chat"):
        return None
    is_base = variant in ("base", "code") or (not variant and found[0].startswith(_BASE_BY_DEFAULT))
    role = Role.COMPLETION if is_base else Role.CHAT
    alike = [
        entry
        for entry in CATALOGUE
        if family_of(family) in (family_of(entry.name), family_of(entry.repo))
        and _SIZE.findall(entry.name.lower())[:1] == size
    ]
    return next((entry for entry in alike if entry.role == role), None)
