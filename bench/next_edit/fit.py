"""Fitting the gate to every candidate that comes up while the tuning histories are replayed."""

import json
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from completion.evaluation.edits import Replay
from completion.next_edit import gate
from completion.next_edit.offer import offer_of
from completion.next_edit.predictor import Learnt
from completion.next_edit.renames.runs import Renames
from completion.workspace.document import Edit

WEIGHTS = Path(gate.__file__).with_name("weights.json")
# What holds by reason, and comes up too seldom to be learnt. The data can overrule it.
_EXPECTED = {
    "dismissed": -1.0,
    "follows_signature": 2.0,
    "signature.bias": 2.0,
}
# Of the candidates that the present gate thinks hopeless, one in so many is kept.
_HOPELESS, _THINNING = 0.01, 10
_RIDGE = 1.0
_RIDGE_PER_KIND = 6.0


class Row(NamedTuple):
    # Its commit and its rule.
    group: tuple[int, int]
    kind: str
    evidence: dict[str, float]
    is_right: bool
    n_stood_for: int


class Samples:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._chance = random.Random(0)
        self._replay: Replay | None = None
        self._n_commits = 0

    async def collect(self, replay: Replay) -> None:
        self._n_commits += replay is not self._replay
        self._replay = replay
        session = replay.session
        if (situation := await session.situation(replay.location, replay.cursor)) is None:
            return
        with replay.visibility.search(session.query(situation)) as search:
            situation = situation.within(search)
            renames = Renames(situation.file, situation.changes, search, situation.memory)
            learnt = Learnt(situation, search, renames)
            found = [*learnt.candidates_here(), *learnt.candidates_elsewhere()]
        for each in found:
            n_stood_for = _THINNING if gate.chance_of(each.kind, each.evidence) < _HOPELESS else 1
            if each.rule and self._chance.randrange(n_stood_for) == 0:
                offer = offer_of(each, 0)
                is_right = replay.is_right(offer.location, Edit(offer.start, offer.old, offer.new))
                group = self._n_commits, hash(each.rule)
                self.rows.append(Row(group, each.kind, each.evidence, is_right, n_stood_for))


def fitted(samples: Samples) -> dict[str, float]:
    """A rule's candidates in one commit share their weight, as they stand or fall together."""
    terms = [gate.terms_of(row.kind, row.evidence) for row in samples.rows]
    names = sorted({name for each in terms for name in each} | set(_EXPECTED))
    columns = {name: at for at, name in enumerate(names)}
    rows = np.zeros((len(terms), len(names)), np.float32)
    for at, each in enumerate(terms):
        rows[at, [columns[name] for name in each]] = list(each.values())
    is_right = np.array([row.is_right for row in samples.rows], float)
    n_alike: Counter[tuple[int, int]] = Counter()
    for row in samples.rows:
        n_alike[row.group] += row.n_stood_for
    shares = np.array([row.n_stood_for * n_alike[row.group] ** -0.5 for row in samples.rows])
    expected = np.array([_EXPECTED.get(name, 0.0) for name in names])
    ridge = np.array([_RIDGE_PER_KIND if "." in name else _RIDGE for name in names])
    weights = np.zeros(len(names))
    for _ in range(11):
        chances = 1 / (1 + np.exp(-(rows @ weights.astype(np.float32)).astype(float)))
        slope = rows.T @ (shares * (is_right - chances)).astype(np.float32) - ridge * (
            weights - expected
        )
        spread = (shares * chances * (1 - chances)).astype(np.float32)
        weights += np.linalg.solve(rows.T @ (rows * spread[:, None]) + np.diag(ridge), slope)
    return {
        name: round(float(each), 2)
        for name, each in zip(names, weights, strict=True)
        if abs(each) >= 0.02
    }


def save(weights: dict[str, float]) -> None:
    WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
