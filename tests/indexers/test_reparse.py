import random

import pytest

from indexers import language_of
from indexers.syntax.reparse import Reparser

SOURCES = {
    "a.py": 'def f(a):\n    if a:\n        return f"é{a}"\n    for b in a:\n        g(b, [1, 2])\n',
    "a.ts": "function f(a: number) {\n  const b = `é${a}`;\n  return g(b, [1, 2]) / 2;\n}\n",
    "a.rs": 'fn f(a: i32) -> i32 {\n    let b = r#"é"#; /* c */\n    g(b, [1, 2])\n}\n',
}


@pytest.mark.parametrize("name", SOURCES)
def test_the_verdict_after_any_edit_is_that_of_a_fresh_parse(name):
    chance, language, source, verdicts = (
        random.Random(0),
        language_of(name, None),
        SOURCES[name],
        [],
    )
    is_sound = Reparser().is_sound
    for _ in range(1500):
        at = chance.randrange(len(source))
        inserted = chance.choice([*'x1 \n("{é', "()", "\n    y", ""])
        edited = source[:at] + inserted + source[at + chance.randrange(2) :]
        verdicts.append(is_sound(language, edited.encode()))
        assert verdicts[-1] != language.parse(edited.encode()).root_node.has_error, edited
        source = edited if verdicts[-1] and chance.random() < 0.9 else SOURCES[name] * 8
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.9
