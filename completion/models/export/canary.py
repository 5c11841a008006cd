"""The texts that a device must predict correctly, and the CPU's answers to them."""

from pathlib import Path

import numpy as np

from completion.models.export.reference import Reference
from completion.models.tokenizers.tokenizer import Tokenizer

LENGTH = 40
SHARED = 24
# Each later token is predictable only from far earlier ones, so a lost past shows.
_TEXT = """def total_weight(parcels, tare):
    gross = sum(parcel.grams for parcel in parcels)
    net = gross - tare * len(parcels)
    return gross, net, [parcel.grams for parcel in parcels]
"""
_AFTER_REWIND = "\n    for parcel in parcels:\n        print(parcel.grams - tare, gross, parcels)\n"


def write_canary(path: Path, reference: Reference, tokenizer: Tokenizer) -> None:
    """Stores two texts that begin alike, with the reference's logits at each position."""
    first = [*tokenizer.bos, *tokenizer.encode(_TEXT * 2)][:LENGTH]
    second = [*first[:SHARED], *tokenizer.encode(_AFTER_REWIND * 2)][:LENGTH]
    tokens = np.array([first, second])
    logits = reference.logits(tokens)
    logits -= logits.max(-1, keepdims=True)
    halves = np.maximum(logits, -1e4).astype(np.float16)
    np.savez(path, tokens=tokens, shared=SHARED, logits=halves, n_tokens=len(tokenizer.token_bytes))
