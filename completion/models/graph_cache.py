"""Converted graphs on disk, keyed by weights digest, variant and builder version."""

import errno
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from completion.base.background import Progress, no_progress
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home
from completion.base.in_use import mark_in_use
from completion.models.architectures import read_network
from completion.models.architectures.network import Matrix
from completion.models.checkpoint import Checkpoint
from completion.models.files import file_digest, read_json
from completion.models.layout import Layout
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant

# Raise this whenever the same inputs would give other files.
BUILDER_VERSION = 3
_MANIFEST = "manifest.json"


def ensure_graph(
    folder: Path, variant: Variant, tokenizer: Tokenizer, progress: Progress = no_progress
) -> Path:
    """The folder of a whole graph, built now if need be. It appears complete or not at all."""
    layout = Layout(read_network(folder), variant)
    checkpoint = Checkpoint(folder)
    with explaining_disk_errors("convert the model"):
        name = f"{checkpoint.digest()[:20]}-{variant.key}-v{BUILDER_VERSION}"
        graph = home() / "graphs" / name
        draft = graph.with_suffix(".partial")
        mark_in_use(folder)
        mark_in_use(graph)
        with FileLock(graph.with_suffix(".lock")):
            # By which a graph is known to be of a model that is gone.
            with suppress(OSError):
                graph.with_suffix(".origin").write_bytes(os.fsencode(folder.absolute()))
            if is_intact(graph):
                return graph
            for leftover in (graph, draft):
                shutil.rmtree(leftover, ignore_errors=True)
            if shutil.disk_usage(graph.parent).free < layout.n_bytes:
                raise OSError(errno.ENOSPC, "no room for the weights")
            try:
                draft.mkdir()
                _build(draft, checkpoint, layout, tokenizer, progress)
                draft.rename(graph)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return graph


def is_intact(graph: Path, thorough: bool = False) -> bool:
    """Whether a graph's files match its manifest in size, and with `thorough` in content."""
    try:
        return all(
            (graph / name).stat().st_size == size
            and (not thorough or file_digest(graph / name) == digest)
            for name, (size, digest) in read_json(graph / _MANIFEST)["files"].items()
        )
    except (MidlineError, OSError, KeyError, ValueError):
        return False


def discard_if_damaged(graph: Path) -> bool:
    if is_intact(graph, thorough=True):
        return False
    (graph / _MANIFEST).unlink(missing_ok=True)
    return True


def write_manifest(graph: Path) -> None:
    files = [path for path in graph.iterdir() if path.is_file() and path.name != _MANIFEST]
    described = {path.name: [path.stat().st_size, file_digest(path)] for path in files}
    (graph / _MANIFEST).write_text(json.dumps({"version": BUILDER_VERSION, "files": described}))


def _build(
    draft: Path, checkpoint: Checkpoint, layout: Layout, tokenizer: Tokenizer, progress: Progress
) -> None:
    # Imported here, as a start from the cache has no use for the onnx package.
    from completion.models.export.build import write_graph
    from completion.models.export.calibration import write_calibrated
    from completion.models.export.canary import write_canary
    from completion.models.export.reference import Reference
    from completion.models.export.weights import WeightsFile
    from completion.models.export.writer import WEIGHTS_FILE

    label = f"Converting {checkpoint.name} to {layout.variant.label}"
    # Each matrix is visited twice: to write it, and for the canary's reference.
    done = 0
    total = 2 * layout.network.n_parameters

    def advance(matrix: Matrix) -> None:
        nonlocal done
        done += matrix.n_out * matrix.n_in
        progress(label, min(done, total - 1), total)

    with (draft / WEIGHTS_FILE).open("w+b") as file:
        weights = WeightsFile(file, layout)
        weights.fill(checkpoint, advance)
        if any(map(layout.is_calibrated, layout.network.matrices())):
            write_calibrated(weights, checkpoint, tokenizer, advance)
        reference = Reference(weights, lambda matrix, _: advance(matrix))
        write_canary(draft / "canary.npz", reference, tokenizer)
    write_graph(draft, layout, len(tokenizer.token_bytes))
    write_manifest(draft)
    progress(label, total, total)
