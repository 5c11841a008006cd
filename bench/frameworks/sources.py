"""Leaves retrieval with a single source of context, to show what that adds alone."""

from typing import Any
from unittest.mock import patch

from indexers.retrieval.packing import Packer

# The positions of each source's arguments to `Packer.pack`.
SOURCES = {"definitions": (0,), "similar": (1, 2), "keys": (3,)}


def use_only(source: str) -> None:
    """For the rest of this process."""
    pack = Packer.pack

    def pack_one(packer: Packer, *offers: Any) -> Any:
        kept: list[Any] = [each if at in SOURCES[source] else [] for at, each in enumerate(offers)]
        return pack(packer, *kept)

    patch.object(Packer, "pack", pack_one).start()
