import json
import sys

import pytest

from bench.memory import peak_with_full_caches
from completion.devices.host import default_threads, free_ram
from completion.devices.plan import SEARCH_BYTES, Plan
from tests.support.checkpoints import CONFIGS
from tests.support.running import midline, need
from tests.support.servers import fake_hub

pytestmark = pytest.mark.slow

REPORTED_VRAM = 4_153_960_755


def config_only(folder, layers, hidden, heads, kv_heads, inner, vocabulary, **more):
    folder.mkdir()
    shape = {"num_hidden_layers": layers, "hidden_size": hidden, "num_attention_heads": heads}
    shape |= {"num_key_value_heads": kv_heads, "intermediate_size": inner, "vocab_size": vocabulary}
    config = CONFIGS["llama"] | shape | {"max_position_embeddings": 32768} | more
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def llama_8b(tmp_path):
    return config_only(tmp_path / "Llama-3.1-8B", 32, 4096, 32, 8, 14336, 128_256)


def plan(*flags, env=None):
    done = midline("plan", "--json", *flags, env=env)
    made = json.loads(done.stdout)
    assert done.returncode == (0 if made["fits"] else 1)
    return made


def test_the_search_model_gets_only_memory_that_is_left():
    for free, name in ((SEARCH_BYTES, "mini"), (SEARCH_BYTES - 1, None)):
        plan = Plan([], fits=True)
        plan.add_search_model("mini", free)
        assert (plan.search_model, "words alone" in str(plan.advice)) == (name, name is None)


def test_the_model_that_was_split_onto_the_cpu_is_refused(llama_8b):
    flags = (
        "--model",
        "none",
        "--chat-model",
        llama_8b,
        "--quantize",
        "int4",
        "--context-size",
        8192,
    )
    made = plan(*flags, "--vram", REPORTED_VRAM)
    (chat,) = made["models"]
    assert not made["fits"]
    assert (chat["role"], chat["kv_bytes"]) == ("chat", 1_073_741_824)
    assert chat["weights_bytes"] == pytest.approx(4.92e9, rel=0.12)
    assert "--device cpu" in made["advice"][-1]
    assert plan(*flags, "--vram", "12GiB")["fits"]


def test_every_alternative_that_is_offered_fits(llama_8b):
    flags = ["--model", llama_8b, "--chat-model", "none", "--vram", "12GiB"]
    flags += ["--quantize", "none", "--context-size", "32768"]
    offers = [line for line in plan(*flags)["advice"] if line.startswith("It fits with")]
    assert len(offers) == 2
    for offer in offers:
        assert plan(*flags, *offer.removeprefix("It fits with").rstrip(".").split())["fits"]


def test_auto_settings_shrink_and_say_so(llama_8b):
    flags = "--model", llama_8b, "--chat-model", "none"
    roomy, middling, tight = (plan(*flags, "--vram", f"{size}GiB") for size in (24, 12, 8))
    assert (roomy["models"][0]["precision"], roomy["advice"]) == ("fp16", [])
    assert middling["models"][0]["precision"][:4] == "int8"
    assert tight["models"][0]["precision"][:4] == "int4"
    assert "To fit in memory" in tight["advice"][0]


def test_migraphx_counts_the_weights_once_per_compiled_shape(llama_8b):
    flags = "--model", llama_8b, "--chat-model", "none", "--quantize", "none", "--vram", "80GiB"
    cuda, rocm = (plan(*flags, "--device", kind)["models"][0] for kind in ("cuda", "rocm"))
    assert rocm["weights_bytes"] == 2 * cuda["weights_bytes"]


def test_default_models_give_way_on_a_small_card_and_only_configs_are_fetched(tmp_path, home):
    qwen = {"model_type": "qwen2", "tie_word_embeddings": True}
    sizes = {
        "1.5B": config_only(tmp_path / "large", 28, 1536, 12, 2, 8960, 151_936, **qwen),
        "0.5B": config_only(tmp_path / "small", 24, 896, 14, 2, 4864, 151_936, **qwen),
    }
    repos = {
        f"Qwen/Qwen2.5-Coder-{n}{kind}": f for n, f in sizes.items() for kind in ("", "-Instruct")
    }
    with fake_hub(repos) as hub:
        plans = [plan("--vram", size, env={"HF_ENDPOINT": hub.url}) for size in ("8GiB", "1.2GiB")]
    roomy, tight = ([model["name"].partition("Coder-")[2] for model in p["models"]] for p in plans)
    assert (roomy, tight) == (["1.5B", "1.5B-Instruct"], ["0.5B"])
    assert "Chat is off" in plans[1]["advice"][-1]
    assert {request[2] for request in hub.requests} == {"config.json"}


def test_serve_refuses_what_does_not_fit_in_ram_before_downloading(tmp_path, home):
    huge = config_only(tmp_path / "huge", 4000, 16384, 128, 8, 53248, 128_256)
    with fake_hub({"acme/huge": huge}) as hub:
        flags = "--port", 0, "--model", "acme/huge", "--chat-model", "none", "--device", "cpu"
        done = midline("serve", *flags, env={"HF_ENDPOINT": hub.url})
    assert done.returncode == 1
    assert "does not fit in RAM" in done.stderr
    assert {request[2] for request in hub.requests} == {"config.json"}


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/pod/app",
            {"pod/memory.max": 5000, "pod/memory.current": 3000, "pod/app/memory.max": "max"}
            | {
                "pod/memory.stat": "anon 2000\ninactive_file 1000",
                "pod/app/cpu.max": "50000 100000",
            },
        ),
        (
            "4:memory:/app\n3:cpu,cpuacct:/app",
            {"memory/memory.limit_in_bytes": 5000, "memory/memory.usage_in_bytes": 2000}
            | {"cpu,cpuacct/cpu.cfs_quota_us": 100, "cpu,cpuacct/cpu.cfs_period_us": 100},
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_cgroup_limits_count(tmp_path, own, files):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert free_ram(tmp_path, tmp_path / "own") == 3000
    assert default_threads(tmp_path, tmp_path / "own") == 1


def test_the_cpu_plan_is_within_fifteen_percent_of_the_measured_peak(smol):
    need(sys.platform == "linux", "Linux, which records each process's peak memory")
    flags = ["--model", str(smol), "--context-size", "1024", "--kept-prompts", "90MiB"]
    planned, measured = peak_with_full_caches(flags)
    assert planned == pytest.approx(measured, rel=0.15)


@pytest.mark.parametrize("vram", ["5GiB", "24GiB"])
def test_a_server_for_a_team_gets_slots_from_the_memory_that_is_spare(tmp_path, vram):
    model = config_only(tmp_path / "model", 28, 1536, 12, 2, 8960, 151_936)

    def plan(host, *flags):
        chosen = "--model", model, "--chat-model", "none", "--vram", vram, *flags
        return json.loads(midline("plan", "--json", *chosen, env={"MIDLINE_HOST": host}).stdout)

    alone, shared = plan("localhost"), plan("0.0.0.0")
    fixed = plan("0.0.0.0", "--parallelism", 2)
    slots = [each["models"][0]["slots"] for each in (alone, fixed, shared)]
    assert slots[:2] == [2, 3] and slots[2] > 3 and (slots[2] == 17) == (vram == "24GiB")
    assert shared["models"][0]["precision"] == alone["models"][0]["precision"]
    (before,), (after,) = alone["memory"], shared["memory"]
    assert after["needed_bytes"] <= (before["needed_bytes"] + before["free_bytes"]) / 2
