"""What `midline models` says of each file in other programs' stores, from its header alone."""

import contextlib
from dataclasses import dataclass

from completion.base.roles import Role
from completion.models.architectures.network import Network
from completion.models.sources.stores import StoredModel, found_models


@dataclass(slots=True)
class Listed:
    found: StoredModel
    n_bytes: int = 0
    quantisation: str = ""
    role: Role | None = None
    network: Network | None = None
    # Why Midline cannot run it.
    fault: str = ""


def listed_models() -> list[Listed]:
    return [_listed(found) for found in found_models()]


def _listed(found: StoredModel) -> Listed:
    # Imported here, as empty stores have no use for the gguf package.
    from completion.models.gguf.header import Unusable, read_whole
    from completion.models.gguf.model import model_of, quantisation, role_of

    listed = Listed(found)
    with contextlib.suppress(OSError):
        listed.n_bytes = found.path.stat().st_size
    try:
        header = read_whole(found.path)
        others = {tensor.path for tensor in header.tensors.values()} - {found.path}
        listed.n_bytes += sum(path.stat().st_size for path in others)
        listed.quantisation = quantisation(header)
        listed.network = model_of(header).network
        listed.role = Role.CHAT if found.chats else role_of(header, found.title)
    except Unusable as error:
        listed.fault = error.cause
    return listed
