"""The ready-made requests behind the explain, document and fix actions."""

from collections.abc import Sequence

EXPLAIN = "Explain what the selected code does."
DOCUMENT = "Add documentation comments in the language's usual style. Change nothing else."
_MAX_PROBLEMS = 5
_MAX_CHARS = 300


def fix(problems: Sequence[str]) -> str:
    listed = [" ".join(problem.split())[:_MAX_CHARS] for problem in problems[:_MAX_PROBLEMS]]
    return "\n- ".join(["Fix these problems:", *listed]) if listed else "Fix any bugs."
