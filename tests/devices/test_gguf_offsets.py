"""The nodes that add a GGUF block's offsets, on the GPU providers."""

import json
import os
import subprocess
import sys

import pytest

from bench.gguf.shapes import LLAMA_8B, write_shape
from bench.gpu import ROOT
from bench.to_gguf import write_gguf
from completion.base.units import MIB
from completion.devices.footprint import footprint
from completion.models.architectures import read_network
from completion.models.export.build import write_graph
from completion.models.layout import Layout
from completion.models.sources.source import named_source
from completion.models.variant import Variant
from tests.devices.conftest import with_libraries
from tests.devices.test_cuda import ALLOCATED
from tests.support.checkpoints import CONFIGS, write_checkpoint
from tests.support.gguf_files import folder_of
from tests.support.running import load_each

pytestmark = pytest.mark.tools


async def test_they_pass_the_canary_on_webgpu(software_vulkan, tmp_path):
    model = write_checkpoint(tmp_path, CONFIGS["qwen2"] | {"num_hidden_layers": 1})
    folder = folder_of(write_gguf(model, tmp_path / "a.gguf", "Q4_1"))
    async for graph, _, reply in load_each("webgpu", [folder], [Variant(8, "fp16")]):
        assert (list(reply.nodes), reply.fault) == (["WebGpuExecutionProvider"], None), graph


def test_cuda_takes_them_and_allocates_what_the_plan_says(cuda13, tiny, tmp_path):
    """For two layers of a 7B model in Q4_K_M, in a weights file that is all holes."""
    path = write_shape(
        tmp_path / "a.gguf",
        LLAMA_8B | {"num_hidden_layers": 2, "vocab_size": 32000},
        tiny,
        hollow=True,
    )
    layout = Layout(read_network(named_source(str(path)).with_config()), Variant(8, "fp16"))
    write_graph(tmp_path, layout)
    with (tmp_path / "weights.bin").open("wb") as file:
        file.truncate(layout.n_bytes)
    command = [sys.executable, "-c", ALLOCATED, tmp_path]
    env = os.environ | with_libraries(*cuda13)
    runtime, allocated = json.loads(subprocess.check_output(command, cwd=ROOT, env=env))
    planned = footprint(layout.network, layout.variant, "cuda", 4096, 2, runtime).total
    assert allocated <= planned < allocated + 200 * MIB
