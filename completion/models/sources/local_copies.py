"""Which file in another program's store is the model that a name asks for."""

import re

from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.models.gguf import names
from completion.models.sources.catalogue import CatalogueEntry
from completion.models.sources.stores import StoredModel, found_models

# Stores disagree on these, so the file's own header settles role and size.
_SAYS_NO_FAMILY = re.compile(r"base|instruct|chat|code|it|hf|gguf|latest|meta|a?[\d.]+[bm]")
# Sizes of one family are further apart than this, and a head stored twice adds less.
_SAME_SIZE = 1.35


def copy_of_entry(entry: CatalogueEntry) -> StoredModel | None:
    """Another program's copy of a catalogue model: the largest, preferring quantised ones."""
    wanted = {family_of(entry.name), family_of(entry.repo)}
    sizes = {}
    for found in found_models():
        if family_of(found.title) in wanted and (size := _size_if_same(found, entry)):
            is_quantised = size < 1.5e9 * entry.billions
            sizes[found] = is_quantised, size
    return max(sizes, key=sizes.__getitem__, default=None)


def copy_of_repo(repo: str, quant: str) -> StoredModel | None:
    for found in found_models():
        title = found.title.replace(":", "-") + ".gguf"
        is_same = found.repo.lower() == repo.lower() and (
            not quant or names.with_quant([title], quant)
        )
        if is_same and _is_whole(found):
            return found
    return None


def family_of(title: str) -> str:
    words = re.split(r"[-_: ]+", names.QUANT.sub("", title.rpartition("/")[2]).lower())
    kept = [word for word in words if not _SAYS_NO_FAMILY.fullmatch(word.strip("."))]
    return re.sub(r"[^a-z0-9]", "", "".join(kept))


def _is_whole(found: StoredModel) -> bool:
    from completion.models.gguf.header import read_whole

    try:
        read_whole(found.path)
    except MidlineError:
        return False
    return True


def _size_if_same(found: StoredModel, entry: CatalogueEntry) -> int:
    # Imported here, as most starts have no GGUF file to open.
    from completion.models.gguf.model import open_model, role_of

    try:
        model = open_model(found.path)
    except MidlineError:
        return 0
    # Older instruction-tuned files have no template, and so look like their base models.
    if entry.role == Role.COMPLETION and (
        found.chats or re.search("(?i)instruct|chat", found.title)
    ):
        return 0
    ratio = model.network.n_parameters / (1e9 * entry.billions)
    if role_of(model.header, found.title) != entry.role or max(ratio, 1 / ratio) > _SAME_SIZE:
        return 0
    return sum(tensor.n_bytes for tensor in model.header.tensors.values())
