"""The log of which files an update was about."""

import random

from indexers.files.walk import WHOLE_ROOT
from indexers.index.changes import ChangeLog

PATHS = ["a.py", "src/a.py", "src/ab.py", "src/deep/b.py", "srcs/a.py"]
SCOPES = [*PATHS, "src", "src/deep", "src/a", WHOLE_ROOT]


def test_it_never_misses_a_change_and_is_exact_for_recent_ones():
    chance, log, updates = random.Random(0), ChangeLog(), []
    for _ in range(300):
        updates.append(chance.sample(SCOPES, 1) if chance.random() < 0.1 else ["other.py"])
        log.record(updates[-1])
        path, since = chance.choice(PATHS), max(0, log.revision - chance.randrange(50))
        scopes = [scope for update in updates[since:] for scope in update]
        has_changed = any(not scope or f"{path}/".startswith(f"{scope}/") for scope in scopes)
        is_forgotten = log.revision - since > 32
        assert log.may_have_changed([path], since) == (has_changed or is_forgotten)
