"""Running a sentence encoder."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from completion.base import system
from completion.devices.provider import Provider
from completion.engine.protocol import Embed, Embedded

_TOKENS_PER_PASS = 256


def embed(provider: Provider, request: Embed) -> Embedded:
    """Each text's vector is the mean over its tokens."""
    session = _session(provider, request.graph)
    # Texts of one length need no padding.
    by_length = defaultdict(list)
    for index, tokens in enumerate(request.texts):
        by_length[len(tokens)].append(index)
    vectors: dict[int, Any] = {}
    for length, indices in by_length.items():
        n_rows = max(_TOKENS_PER_PASS // length, 1)
        for first in range(0, len(indices), n_rows):
            batch = indices[first : first + n_rows]
            ids = np.array([request.texts[index] for index in batch], np.int64)
            known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            inputs = {each.name: known[each.name] for each in session.get_inputs()}
            vectors.update(zip(batch, session.run(None, inputs)[0].mean(axis=1), strict=True))
    rows = np.array([vectors[index] for index in range(len(vectors))], np.float32)
    return Embedded((rows / np.linalg.norm(rows, axis=1, keepdims=True)).tobytes())


@cache
def _session(provider: Provider, graph: Path) -> Any:
    system.give_way()
    return provider.open_session(graph, 1, graph.parent, {})
