"""What `auto` measures, remembers and takes. No test here depends on a measured speed."""

import json
from dataclasses import replace

import pytest

from completion.base.background import no_progress
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.cli.doctor import report_text
from completion.devices.plan import ModelRequest, Placement, make_plan
from completion.devices.report import Report
from completion.devices.timings import Timing, remember, remembered, timing_key
from completion.engine.comparison import Comparison, TimedPlacement, best_of
from completion.engine.probing import Devices, imagined
from completion.models.architectures import ARCHITECTURES
from completion.models.export.sample import sample_of, write_random_graph
from completion.models.sources.source import Source
from completion.models.variant import Variant
from tests.support.checkpoints import CONFIGS
from tests.support.running import midline, service_for
from tests.support.servers import fake_hub

pytestmark = pytest.mark.slow

QUICK, FAIR, SLOW = Timing(10, 20, 900), Timing(30, 50, 300), Timing(90, 150, 80)
LARGE, SMALL = "Qwen/Qwen2.5-Coder-1.5B", "Qwen/Qwen2.5-Coder-0.5B"


def placement(kind, n_layers, name="A device", **facts):
    network = ARCHITECTURES["qwen2"](CONFIGS["qwen2"] | {"num_hidden_layers": n_layers})
    device = Report(kind, name, facts=facts)
    return Placement(Role.COMPLETION, Source("model"), network, device, [Variant(8)], 1024, 1)


@pytest.mark.parametrize(
    ("large_on_gpu", "small_on_gpu", "small_on_cpu", "winner"),
    [
        (FAIR, QUICK, QUICK, 0),
        (SLOW, QUICK, FAIR, 1),
        (SLOW, FAIR, QUICK, 2),
        (Timing(300, 400, 20), Timing(200, 300, 500), SLOW, 2),
        (SLOW, Timing(33, 50, 2000), FAIR, 1),
    ],
    ids=["large keeps up", "only small does", "the CPU is quicker", "none does", "prefill decides"],
)
def test_the_largest_model_that_keeps_up_wins(large_on_gpu, small_on_gpu, small_on_cpu, winner):
    entries = [
        TimedPlacement(placement("webgpu", 6), large_on_gpu),
        TimedPlacement(placement("webgpu", 2), small_on_gpu),
        TimedPlacement(placement("cpu", 2), small_on_cpu),
    ]
    assert best_of(entries) is entries[winner]


def test_other_hardware_drivers_and_runtimes_are_measured_again():
    usual = {"runtime": "1.32.0", "driver": 1}
    others = [usual, usual | {"driver": 2}, usual | {"runtime": "1.33"}, usual | {"name": "Other"}]
    assert len({timing_key(placement("webgpu", 2, **each), 4) for each in others}) == len(others)
    assert timing_key(placement("cpu", 2), 4) != timing_key(placement("cpu", 2), 8)


@pytest.mark.parametrize(
    "damage", [("{", "["), ('"version": 1', '"version": 2'), ("step_ms", "x"), ("900", '"fast"')]
)
def test_a_damaged_or_newer_file_is_measured_again(home, damage):
    remember("key", QUICK)
    assert remembered() == {"key": QUICK}
    (home / "timings.json").write_text((home / "timings.json").read_text().replace(*damage))
    assert remembered() == {}


def test_a_sample_is_the_same_share_of_the_layers_and_of_the_head():
    shape = {"hidden_size": 1536, "num_attention_heads": 12, "intermediate_size": 8960}
    shape |= {"num_hidden_layers": 28, "vocab_size": 151_936}
    network = ARCHITECTURES["qwen2"](CONFIGS["qwen2"] | shape)
    assert sample_of(network).n_parameters == pytest.approx(network.n_parameters / 7, rel=0.01)


@pytest.fixture
def no_cards(monkeypatch):
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        monkeypatch.setenv(variable, "-1")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It has the configs of the default models, and no weights."""
    repos = {}
    for name, n_layers in ((LARGE, 6), (SMALL, 2)):
        folder = tmp_path / f"{n_layers} layers"
        folder.mkdir()
        config = CONFIGS["qwen2"] | {"num_hidden_layers": n_layers}
        (folder / "config.json").write_text(json.dumps(config))
        repos |= {name: folder, f"{name}-Instruct": folder}
    with fake_hub(repos) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server


def planned(*flags):
    made = json.loads(midline("plan", "--json", *flags).stdout)
    return [(each["name"], each["device"]) for each in made["models"]]


def test_a_small_model_on_a_machine_with_only_a_cpu_is_not_measured(
    no_cards, hub, home, monkeypatch
):
    monkeypatch.setenv("VK_ICD_FILENAMES", "none.json")
    assert planned("--chat-model", "none") == [(SMALL, "cpu")]
    assert not (home / "timings.json").exists()


def test_the_quicker_kernels_are_taken_on_a_cpu(tmp_path, home):
    shape = {"hidden_size": 1024, "num_attention_heads": 16, "intermediate_size": 1024}
    config = CONFIGS["qwen2"] | shape | {"num_hidden_layers": 40}
    (tmp_path / "config.json").write_text(json.dumps(config))

    def precision():
        flags = "--device", "cpu", "--model", tmp_path, "--chat-model", "none"
        return json.loads(midline("plan", "--json", *flags).stdout)["models"][0]["precision"]

    precision()
    rotated, in_blocks = remembered()
    for times, expected in (((QUICK, FAIR), "rotated int8"), ((FAIR, QUICK), "int8")):
        remember(rotated, times[0])
        remember(in_blocks, times[1])
        assert precision() == expected


@pytest.mark.parametrize(
    ("quantize", "times", "bits"),
    [("auto", (FAIR, QUICK), 8), ("auto", (QUICK, QUICK), None), ("none", (FAIR, QUICK), None)],
)
async def test_eight_bits_are_taken_on_cuda_if_they_are_quicker(home, quantize, times, bits):
    shape = {"hidden_size": 1536, "num_attention_heads": 12, "intermediate_size": 8960}
    network = ARCHITECTURES["qwen2"](CONFIGS["qwen2"] | shape | {"num_hidden_layers": 28})
    request = ModelRequest(Role.COMPLETION, [(Source("model"), network)], imagined("cuda", 8 << 30))
    for each, timing in zip(("none", "int8"), times, strict=True):
        remember(timing_key(make_plan([replace(request, quantize=each)]).models[0], 1), timing)
    comparison = Comparison(Devices(Settings(), print), 1, no_progress, print)
    settled = await comparison.settle(replace(request, quantize=quantize), any_device=False)
    assert make_plan([settled]).models[0].variants[0].bits == bits


def test_auto_measures_once_and_follows_the_figures(
    no_cards, integrated_gpu, hub, tiny_models, home
):
    planned()
    assert {request[2] for request in hub.requests} == {"config.json"}
    assert not list(home.glob("graphs/timing-*"))
    large_on_gpu, small_on_gpu, small_on_cpu = measured = remembered()
    assert "Stand-in iGPU" in large_on_gpu
    assert all(each.step_ms > 0 for each in measured.values())

    remember(large_on_gpu, SLOW)
    remember(small_on_gpu, FAIR)
    remember(small_on_cpu, QUICK)
    assert planned("--device", "webgpu") == [(SMALL, "webgpu"), (f"{SMALL}-Instruct", "webgpu")]

    # The tiny model has the small one's shape.
    found = json.loads(midline("doctor", "--json", "--model", tiny_models["qwen2"]).stdout)
    placed = [(each["name"], each["device"]) for each in found["models"].values()]
    assert placed == [("qwen2", "cpu"), (f"{SMALL}-Instruct", "cpu")]
    rows = [(each["device"], each["key_ms"], each["chosen"]) for each in found["comparison"]]
    assert rows == [("webgpu", 140, False), ("cpu", 50, True)]
    text = report_text(found)
    assert "on cpu, rotated int8: a key 50 ms (short pass 20, step 10)" in text
    assert "For speed, completion uses qwen2 on cpu" in text


async def test_a_gpu_that_cannot_be_timed_is_passed_over_and_tried_again_next_time(
    no_cards, integrated_gpu, tiny, home, monkeypatch
):
    def only_for_the_cpu(folder, layout):
        if layout.variant.int8_compute:
            write_random_graph(folder, layout)

    monkeypatch.setattr("completion.models.export.sample.write_random_graph", only_for_the_cpu)
    async with service_for(tiny, device="auto") as service:
        assert service.suggester.model.describe()["device"] == "cpu"
        assert any("Could not time llama on webgpu" in note for note in service.engine.notes)
        assert service.engine.comparison.describe()[-1]["fault"]
    assert [key.partition(";")[0] for key in remembered()] == ["cpu"]
