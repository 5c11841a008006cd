"""Which adapter WebGPU really takes, with the real runtime and the real Vulkan loader."""

import os

import pytest

from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.engine.probing import Devices
from completion.engine.worker.canary import accurate_chunk
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.adapters import DISCRETE, INTEGRATED, disguised_driver
from tests.support.running import generate, runner_for, service_for

pytestmark = pytest.mark.tools


async def chosen(wanted):
    notes = []
    devices = Devices(Settings(), notes.append)
    try:
        return await devices.choose(wanted), " ".join(notes)
    finally:
        await devices.close()


def offer(monkeypatch, *drivers):
    monkeypatch.setenv("VK_ICD_FILENAMES", os.pathsep.join(map(str, drivers)))


async def test_a_software_adapter_is_called_a_cpu_and_auto_passes_over_it(software_vulkan):
    report, _ = await chosen("webgpu")
    assert report.name.startswith("the CPU, through llvmpipe")
    assert report.shares_ram
    report, notes = await chosen("auto")
    assert report.kind != "webgpu"
    assert "Not using webgpu: WebGPU runs on the CPU" in notes


async def test_a_listed_gpu_with_no_vulkan_driver_is_not_claimed(listed_gpu, monkeypatch):
    with pytest.raises(MidlineError, match=r"software renderer llvmpipe.*Vulkan driver"):
        await chosen("webgpu")
    offer(monkeypatch, "none.json")
    with pytest.raises(MidlineError, match="Vulkan offers no adapter"):
        await chosen("webgpu")


async def test_a_gpu_that_the_runtime_turns_down_is_not_claimed(listed_gpu, monkeypatch, tmp_path):
    too_old = disguised_driver(tmp_path, listed_gpu, "Old card", DISCRETE, feeble=True)
    offer(monkeypatch, too_old, listed_gpu)
    with pytest.raises(MidlineError, match="software renderer llvmpipe"):
        await chosen("webgpu")


async def test_of_several_adapters_the_one_taken_is_reported(listed_gpu, monkeypatch, tmp_path):
    integrated = disguised_driver(tmp_path, listed_gpu, "Small", INTEGRATED)
    discrete = disguised_driver(tmp_path, listed_gpu, "Large", DISCRETE)
    offer(monkeypatch, listed_gpu, integrated, discrete)
    report, _ = await chosen("webgpu")
    assert (report.name, report.shares_ram, report.warnings) == ("Large", False, [])
    assert report.facts["adapter_seen"]
    # Lavapipe's one heap is the machine's RAM.
    assert 0 < report.free_bytes <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


async def test_an_adapter_whose_long_passes_are_wrong_gets_short_ones(
    listed_gpu, monkeypatch, tmp_path, tiny
):
    offer(monkeypatch, disguised_driver(tmp_path, listed_gpu, "Large", DISCRETE))
    async with service_for(tiny, device="webgpu") as service:
        assert any("31 tokens at a time" in problem for problem in service.problems())
        model = service.engine.models[Role.COMPLETION]
        # The wrong kernel costs this model 0.027.
        assert max(model.describe()["canary_kl"].values()) < 0.001
        _, last = await generate(model, "total = sum(parcel.grams for parcel in parcels)\n" * 3)
        assert last.usage.prompt_tokens > 31


def test_a_device_whose_long_passes_are_right_keeps_them(tiny, monkeypatch):
    variant = Variant(8, "fp32")
    runner = runner_for(tiny, variant)
    monkeypatch.setattr(runner.provider, "short_chunk", 31)
    assert accurate_chunk(runner, ensure_graph(tiny, variant, Tokenizer(tiny))) > 31
