"""The invariants of docs/architecture.md that a program can check."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A module may import from its own layer and those after it.
LAYERS = [
    "__main__",
    "cli",
    "upkeep install",
    "api evaluation",
    "service",
    "suggest next_edit chat replicas",
    "workspace",
    "prompt engine store",
    "devices",
    "models",
    "base",
]
RANKS = {name: rank for rank, layer in enumerate(LAYERS) for name in layer.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in (ROOT / "completion").rglob("*.py"):
        own = RANKS.get(path.relative_to(ROOT).with_suffix("").parts[1], len(LAYERS))
        for name in imports(path):
            if name.startswith("completion."):
                assert RANKS.get(name.split(".")[1], len(LAYERS)) >= own, f"{path} imports {name}"
            if name.partition(".")[0] in ("litestar", "pygls", "lsprotocol"):
                assert own == RANKS["api"], f"{path} has wire types"
    for path in (ROOT / "indexers").rglob("*.py"):
        assert not [name for name in imports(path) if name.startswith("completion")], path


def module_of(name):
    """The module of ours that an imported name is, or is in."""
    parts = name.split(".")
    while parts and not any(ROOT.joinpath(*parts).with_suffix(end).exists() for end in ("", ".py")):
        parts.pop()
    return parts


def test_no_modules_or_packages_import_each_other_in_a_circle():
    """An import is an edge between the two siblings that hold its ends, files and folders alike."""
    needs = defaultdict(set)
    for path in [*(ROOT / "completion").rglob("*.py"), *(ROOT / "indexers").rglob("*.py")]:
        own = list(path.relative_to(ROOT).with_suffix("").parts)
        for name in imports(path):
            target = module_of(name) if name.startswith(("completion", "indexers")) else []
            if ROOT.joinpath(*target).is_dir():
                target = [*target, "__init__"]
            depth = next((at for at, part in enumerate(own) if target[at : at + 1] != [part]), None)
            if depth is not None and len(target) > 1:
                needs[".".join(own[: depth + 1])].add(".".join(target[: depth + 1]))
    assert needs["completion.api.http"] and "completion.api.lsp" not in needs["completion.api.http"]
    assert "completion.api.http" not in needs["completion.api.lsp"]
    TopologicalSorter(needs).prepare()


def test_the_bridge_imports_little():
    code = """
import sys
from completion.cli import make_app
from completion.api.bridge import autostart, bridge
make_app(["lsp"])
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"indexers", "numpy", "lsprotocol", "litestar", "rich"}.isdisjoint(loaded)
    assert len([name for name in loaded if name.startswith("completion")]) < 28


def test_the_worker_needs_only_numpy_and_the_runtime():
    code = """
import sys, numpy, onnxruntime
before = set(sys.modules)
from completion.engine.worker import main
from completion.engine.worker import canary
from completion.engine.worker.runners import shared_cache
from completion.engine.worker.runners import slot_buffers
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - {"numpy"} == {"completion"}


def test_the_server_imports_nothing_that_only_converting_or_an_editor_needs():
    code = "import sys, completion.api.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"ml_dtypes", "onnx", "onnxruntime", "gguf", "lsprotocol", "pygls"}.isdisjoint(loaded)
