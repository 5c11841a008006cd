"""The ONNX graph of a layout, in the form that its variant asks for."""

from pathlib import Path

import onnx

from completion.models.export.fused import FusedDecoder
from completion.models.export.plain import PlainDecoder
from completion.models.layout import Layout


def build_graph(layout: Layout, n_tokens: int | None = None) -> onnx.ModelProto:
    """`n_tokens` is the tokenizer's size. An output head may have spare rows beyond it."""
    decoder = FusedDecoder if layout.variant.attention == "fused" else PlainDecoder
    return decoder(layout).build(n_tokens or layout.network.head.n_out)


def write_graph(folder: Path, layout: Layout, n_tokens: int | None = None) -> None:
    (folder / "model.onnx").write_bytes(build_graph(layout, n_tokens).SerializeToString())
