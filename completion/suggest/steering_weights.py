"""How much each kind of evidence should count for one model, learnt from what users type.

The weights start at zero, which leaves the model as it is. Only sums over all choices are kept.
"""

import json
import threading
from dataclasses import dataclass

import msgspec
import numpy as np

from completion.base.home import explaining_disk_errors, home, write_whole
from completion.base.stored import read_record
from completion.engine.protocol import EVIDENCE, Choice
from completion.models.tokenizers.tokenizer import Tokenizer

_FILE = "steering.json"
_VERSION = 1
# The precision of the belief that a weight is zero.
_FIRST_CERTAINTY = 2.0
# Older choices fade, so that the weights follow the code that is being written now.
_CHOICES_REMEMBERED = 20_000
_LARGEST_WEIGHT = 6.0
_LOOK_AHEAD_CHARS = 80
_writing = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Stored:
    evidence: tuple[str, ...]
    weights: list[float]
    certainty: list[list[float]]


class SteeringWeights:
    """A multinomial logistic model, updated by one Newton step for each choice."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._prior = _FIRST_CERTAINTY * np.eye(len(EVIDENCE))
        self._weights, self._certainty = np.zeros(len(EVIDENCE)), self._prior
        if (stored := _stored().get(model)) and _is_sound(stored):
            self._weights, self._certainty = np.array(stored.weights), np.array(stored.certainty)
        self.n_unsaved = 0

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(self._weights.tolist())

    def learn(self, choice: Choice, right: int) -> None:
        """`right` is the index of the candidate that was typed, or one past the last."""
        rows = np.frombuffer(choice.evidence, np.float32).reshape(-1, len(EVIDENCE))
        rows = np.vstack([rows, np.zeros(len(EVIDENCE))])
        scores = np.array(choice.logprobs) + rows @ self._weights
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        deviations = rows - chances @ rows
        faded = self._certainty - (self._certainty - self._prior) / _CHOICES_REMEMBERED
        self._certainty = faded + deviations.T @ (deviations * chances[:, None])
        step = np.linalg.solve(self._certainty, deviations[right])
        # One token that the model ruled out must not undo all that came before.
        step /= max(1.0, np.sqrt(step @ deviations[right]))
        self._weights = np.clip(self._weights + step, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        self.n_unsaved += 1

    def save(self) -> None:
        self.n_unsaved = 0
        own = _Stored(EVIDENCE, self._weights.tolist(), self._certainty.tolist())
        with _writing, explaining_disk_errors("save the weights for steering"):
            models = msgspec.to_builtins(_stored() | {self._model: own})
            write_whole(home() / _FILE, json.dumps({"version": _VERSION, "models": models}))


def right_candidate(choice: Choice, typed: str, tokenizer: Tokenizer) -> int | None:
    """Which was typed, as an index for `learn`. None if the healed text splits otherwise."""
    healed = choice.healed.decode(errors="replace")
    tokens = tokenizer.encode(healed + typed[:_LOOK_AHEAD_CHARS])
    raw = tokenizer.token_bytes[tokens[0]]
    if not raw.startswith(choice.healed):
        return None
    for index, token in enumerate(choice.tokens):
        if token == tokens[0] or (raw.isspace() and tokenizer.token_bytes[token].isspace()):
            return index
    return len(choice.tokens)


def _is_sound(stored: _Stored) -> bool:
    size = len(EVIDENCE)
    lengths = [len(stored.weights), len(stored.certainty), *map(len, stored.certainty)]
    if stored.evidence != EVIDENCE or set(lengths) != {size}:
        return False
    certainty = np.array(stored.certainty)
    is_finite = np.isfinite(certainty).all() and np.abs(stored.weights).max() <= _LARGEST_WEIGHT
    return bool(is_finite and np.linalg.eigvalsh(certainty).min() > 0)


def _stored() -> dict[str, _Stored]:
    """Damaged weights are learnt again."""
    try:
        models = read_record(home() / _FILE, _VERSION).get("models", {})
        return msgspec.convert(models, dict[str, _Stored])
    except msgspec.ValidationError:
        return {}
