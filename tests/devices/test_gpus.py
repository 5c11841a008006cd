"""The whole engine on every GPU that is found, and on WebGPU through software Vulkan."""

import asyncio

import pytest

from completion.base.settings import Settings
from completion.devices import PROVIDERS
from completion.engine.probing import Devices
from completion.engine.protocol import Priority
from completion.models.architectures import read_network
from tests.support.running import generate, load_each, service_for

pytestmark = pytest.mark.tools

TEXT = "def total(parcels):\n    for parcel in parcels:\n        result += parcel.value\n"


@pytest.fixture(params=["software", "cuda", "rocm", "webgpu"])
async def gpu(request):
    if request.param == "software":
        request.getfixturevalue("software_vulkan")
    devices = Devices(Settings(), print)
    report = await devices.probe("webgpu" if request.param == "software" else request.param)
    await devices.close()
    if report.fault and request.param != "software":
        pytest.skip(f"needs a GPU for {request.param} ({report.fault.code})")
    return report


async def test_every_architecture_passes_the_canary_wholly_on_the_device(gpu, tiny_models):
    provider = PROVIDERS[gpu.kind]
    for name in ("llama", "qwen2", "qwen3", "starcoder2", "gpt_bigcode"):
        network = read_network(tiny_models[name])
        every = [v for bits in (None, 8, 4) for v in provider.variants(gpu, network, bits)]
        variants = list(dict.fromkeys(every if name == "llama" else every[-1:]))
        async for graph, _, reply in load_each(gpu.kind, [tiny_models[name]], variants):
            assert (list(reply.nodes), reply.fault) == ([provider.runtime_name], None), graph


async def test_both_models_share_a_worker_and_reuse_their_caches(gpu, tiny_models):
    folder = tiny_models["qwen2"]
    options = {"chat_model": str(folder), "quantize": "none", "context_size": 512}
    async with service_for(folder, device=gpu.kind, **options) as service:
        model, chat = service.suggester.model, service.chat.model
        assert model.describe()["worker_pid"] == chat.describe()["worker_pid"]
        await generate(model, TEXT * 10)
        warm, last = await generate(model, TEXT * 9 + "x", 3)
        assert last.usage.prefilled_tokens <= 2
        await generate(model, TEXT * 8 + "y", 0, priority=Priority.WARMING)
        copied, cold = await asyncio.gather(
            generate(model, TEXT * 8 + "y", 3), generate(chat, TEXT * 8 + "y", 3)
        )
        assert copied[0] == cold[0]
        assert warm == (await generate(chat, TEXT * 9 + "x", 3, user="other"))[0]
        # Software Vulkan computes long passes wrongly, so it may have been given short ones.
        assert [each for each in service.problems() if "tokens at a time" not in each] == []


@pytest.mark.parametrize("gpu", ["cuda", "rocm", "webgpu"], indirect=True)
async def test_the_real_model_writes_sense(gpu, smol):
    async with service_for(smol, device=gpu.kind) as service:
        text, _ = await generate(service.suggester.model, "import numpy as", 1)
        assert (text, service.status()) == (" np", "ready")
