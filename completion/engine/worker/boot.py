"""Run by path, so that the worker can use an environment where Midline is not installed."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # Only the package itself: its neighbours include the server's own ONNX Runtime.
    package = Path(__file__).resolve().parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("completion", package)
    assert spec and spec.loader
    sys.modules["completion"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["completion"])
    importlib.import_module("completion.engine.worker.main").main(sys.argv[1], int(sys.argv[2]))
