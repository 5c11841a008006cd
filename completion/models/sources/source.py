"""What a `--model` value names."""

import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from completion.base.background import Progress, no_progress
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home, write_whole
from completion.base.roles import Role
from completion.models.gguf import names
from completion.models.sources import catalogue, other_names, stores
from completion.models.sources.local_copies import copy_of_entry, copy_of_repo

_HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}(:\w[\w.-]{0,95})?", re.ASCII)
_NOT_IN_HUB_ID = re.compile(r"--|\.\.|[.-]([/:]|$)|\.git$")


@dataclass(frozen=True, slots=True)
class Source:
    """A hub repository, or with `folder` a model on this machine."""

    name: str
    folder: Path | None = None
    # What the user should be told of how it was chosen.
    note: str = ""

    def with_config(self) -> Path:
        # Imported here, as the hub's client is slow to load.
        from completion.models.sources.download import download_config

        return self.folder or download_config(self.name)

    def with_weights(self, progress: Progress = no_progress) -> Path:
        from completion.models.sources.download import download_model

        return self.folder or download_model(self.name, progress)


@dataclass(frozen=True, slots=True)
class GgufSource(Source):
    """`OWNER/REPO:QUANT` on the hub, or with `file` a GGUF model on this machine."""

    file: Path | None = None

    def with_config(self) -> Path:
        from completion.models.gguf import folder

        if self.file:
            return folder.with_config(self.file)
        from completion.models.sources import hub_gguf

        return hub_gguf.with_config(self.name)

    def with_weights(self, progress: Progress = no_progress) -> Path:
        from completion.models.gguf import folder

        return folder.with_tokenizer(self.fetched(progress), self.name)

    def fetched(self, progress: Progress = no_progress) -> Path:
        if self.file:
            return self.file
        from completion.models.sources import hub_gguf

        return hub_gguf.fetched(self.name, progress)


def is_upstream(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def named_source(name: str) -> Source:
    if name.lower().startswith("ollama:"):
        found = stores.ollama_model(name[len("ollama:") :])
        return GgufSource(found.name, file=found.path)
    path = Path(name).expanduser()
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises for a name that is too long)
        return _folder_source(path.resolve())
    if os.path.isfile(path) or name.lower().endswith(".gguf"):  # noqa: PTH113
        return _file_source(path)
    if entry := catalogue.find(name):
        if entry.is_gguf:
            return _hub_gguf(entry.repo)
        # The hub's own id is how to ask for the original.
        return Source(entry.repo) if name.lower() == entry.repo.lower() else _nearest(entry.repo)
    if entry := other_names.entry_for_ollama_name(name):
        return _nearest(entry.repo)
    if advice := other_names.advice_on_tabby_name(name):
        raise MidlineError(advice)
    on_hub = re.sub(r"^(hf|huggingface)\.co/", "", name)
    if _HUB_ID.fullmatch(on_hub) and not _NOT_IN_HUB_ID.search(on_hub):
        is_gguf = ":" in on_hub or on_hub.lower().endswith("gguf")
        return _hub_gguf(on_hub) if is_gguf else Source(on_hub)
    near = difflib.get_close_matches(name, [entry.name for entry in catalogue.CATALOGUE], 1)
    hint = f" Did you mean {near[0]}?" if near else ""
    if re.fullmatch(r"[\w.-]{2,}:[\w.-]+", name):
        hint = f" For Ollama's model of that name, write ollama:{name}."
    raise MidlineError(
        f"{name!r} is not a model folder, a GGUF file, a Hugging Face id (owner/name), an upstream "
        f"URL or a name from `midline models`.{hint}"
    )


def _folder_source(folder: Path) -> Source:
    has_own = any(folder.glob("*.safetensors")) or any(folder.glob("pytorch_model*"))
    files = [] if has_own else stores.models_under(folder, depth=2)
    if len(files) > 1:
        listed = ", ".join(str(file.relative_to(folder)) for file in files[:10])
        raise MidlineError(f"{folder} holds several GGUF models. Name one of them: {listed}.")
    return _file_source(files[0]) if files else Source(folder.name, folder)


def _file_source(path: Path) -> Source:
    if path.suffix in (".safetensors", ".json") or path.name.startswith("pytorch_model"):
        raise MidlineError(f"{path} is only a part of a model. Name its folder instead.")
    # Links stay, as the parts of a split file are found by their names.
    path = path.absolute()
    # Tabby's files are all called alike, in a folder under the model's name.
    name = path.parent.parent.name if path.parent.name == "ggml" else names.stem(path.name)
    return GgufSource(name, file=path)


def _hub_gguf(name: str) -> Source:
    from completion.models.sources.download import is_downloaded

    repo, _, quant = name.partition(":")
    name = f"{repo}:{quant.upper()}" if quant else repo
    if not is_downloaded(name) and (found := copy_of_repo(repo, quant)):
        note = f"{name} is not downloaded, as {found.store} has it: {found.name}."
        return GgufSource(name, note=note, file=found.path)
    return GgufSource(name)


def _nearest(repo: str) -> Source:
    """A catalogue's model: Midline's own download, or else another program's, or else the hub's."""
    from completion.models.sources.download import is_downloaded

    entry = catalogue.find(repo)
    if not entry or is_downloaded(repo) or not (found := copy_of_entry(entry)):
        return Source(repo)
    note = (
        f"{entry.name} uses the copy that {found.store} has, {found.name}. "
        f"For the original weights, run `midline download {repo}`."
    )
    return GgufSource(repo, note=note, file=found.path)


def auto_sources(role: Role, on_gpu: bool, ask_again: bool = False) -> tuple[list[Source], str]:
    """The default models that can be had, best first, and a note if the usual one cannot."""
    from completion.models.sources.download import is_downloaded
    from completion.models.sources.hub import Refused, Unreachable

    preferred = catalogue.default_repos(role, on_gpu)
    fallback = catalogue.fallback_repo(role)
    nearest = [_nearest(repo) for repo in preferred]
    if nearest[0].note:
        # With a copy at hand, the hub is not asked even about the smaller size.
        return [each for each in nearest if each.note or is_downloaded(each.name)], ""
    refusal = home() / "models" / "refused" / preferred[0].replace("/", "--")
    remembered = refusal.exists() and not ask_again and not is_downloaded(preferred[0])
    why = f"The hub refused {preferred[0]}"
    if not remembered:
        try:
            Source(preferred[0]).with_config()
            refusal.unlink(missing_ok=True)
            return nearest, ""
        except Refused:
            # A wrong HF_TOKEN has every model refused, which says nothing about this one.
            Source(fallback).with_config()
            with explaining_disk_errors("record the hub's answer"):
                write_whole(refusal, "")
        except Unreachable:
            others = [*nearest[1:], _nearest(fallback)]
            at_hand = [each.name for each in others if each.note or is_downloaded(each.name)]
            if not at_hand:
                raise
            why = f"The hub cannot be reached for {preferred[0]}"
            fallback = at_hand[0]
    note = f"{why}, so {role} uses the weaker {fallback}. `midline download` asks again."
    return [_nearest(fallback)], note
