"""Each failure that users reported, injected into the real process tree."""

import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import onnx
import psutil
import pytest
from onnx import helper, numpy_helper

from completion.models.architectures import read_network
from completion.models.graph_cache import ensure_graph, write_manifest
from completion.models.layout import Layout
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.lsp import over_socket
from tests.support.running import (
    eventually,
    generate,
    is_gone,
    midline,
    need,
    service_for,
    serving,
    wait_for,
)
from tests.support.servers import fake_hub

pytestmark = pytest.mark.slow

FAST = [Variant(8, int8_compute=True, rotated=True), Variant(8, int8_compute=True)]
SAFE = Variant(8)


@pytest.fixture(autouse=True)
def posix():
    need(sys.platform != "win32", "POSIX signals")


def flags(model, chat="none"):
    return "--model", model, "--chat-model", chat, "--device", "cpu"


def sabotage(folder, variant, change):
    """Alters a graph as a faulty back end would: with nothing wrong in the files' checksums."""
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    model = onnx.load(graph / "model.onnx", load_external_data=False)
    change(model.graph)
    (graph / "model.onnx").write_bytes(model.SerializeToString())
    write_manifest(graph)


def add_to_logits(graph, offsets, from_length=0):
    next(node for node in graph.node if node.output == ["logits"]).output[0] = "sound"
    constants = {"offsets": offsets, "none": offsets[:0].sum(), "limit": np.int32(from_length)}
    graph.initializer.extend(numpy_helper.from_array(np.array(v), k) for k, v in constants.items())
    graph.node.extend(
        [
            helper.make_node("Greater", ["total_length", "limit"], ["broken"]),
            helper.make_node("Where", ["broken", "offsets", "none"], ["error"]),
            helper.make_node("Add", ["sound", "error"], ["logits"]),
        ]
    )


def one_letter(graph):
    add_to_logits(graph, 99 * (np.arange(320) == 38).astype(np.float32))


def forgets_the_past(graph):
    """MIGraphX's trap: every run of several tokens is treated as a first prompt."""
    for node in graph.node:
        if node.op_type == "GroupQueryAttention":
            node.input[5], node.input[6] = "wrong_last", "wrong_total"
    graph.initializer.append(numpy_helper.from_array(np.array([1], np.int32), "one"))
    nodes = [
        helper.make_node("Shape", ["tokens"], ["count64"], start=1),
        helper.make_node("Cast", ["count64"], ["count"], to=onnx.TensorProto.INT32),
        helper.make_node("Greater", ["count", "one"], ["several"]),
        helper.make_node("Sub", ["count", "one"], ["last"]),
        helper.make_node("Where", ["several", "last", "last_positions"], ["wrong_last"]),
        helper.make_node("Where", ["several", "count", "total_length"], ["wrong_total"]),
    ]
    for index, node in enumerate(nodes):
        graph.node.insert(index, node)


def test_a_device_that_prints_one_letter_is_refused(tiny, home):
    for variant in (*FAST, SAFE):
        sabotage(tiny, variant, one_letter)
    done = midline("serve", "--port", 0, *flags(tiny))
    assert done.returncode == 1
    assert "refuses to run llama on cpu" in done.stderr
    assert "a first prompt (KL" in done.stderr


def test_a_fault_only_after_a_past_is_caught_and_a_safer_precision_takes_over(tiny, home):
    for variant in FAST:
        sabotage(tiny, variant, forgets_the_past)
    with serving(*flags(tiny)) as server:
        health = server.health()
        assert server.complete().status_code == 200
    assert (health["status"], health["placement"]["completion"]["precision"]) == (
        "degraded",
        SAFE.label,
    )
    assert "tokens after a past" in health["problems"][0]
    assert "a first prompt" not in health["problems"][0]


def test_nan_fails_the_request_and_in_the_end_the_precision(tiny, home):
    sabotage(
        tiny, FAST[0], lambda graph: add_to_logits(graph, np.full(320, np.nan, np.float32), 100)
    )
    with serving(*flags(tiny)) as server:
        for _ in range(3):
            assert server.complete("#" * 5).status_code == 200
            assert "produced NaN" in server.complete("#" * 200).json()["error"]["message"]
        assert server.complete("#" * 200).status_code == 200
        assert server.health()["placement"]["completion"]["precision"] == FAST[1].label


def test_a_chat_that_degenerates_while_running_is_stopped_and_repaired(tiny, home):
    with serving(*flags("none", tiny)) as server:
        sound = server.chat().json()["choices"]
        # The worker maps this file, so the damage reaches the loaded model.
        norm = Layout(read_network(tiny), FAST[0]).tensors["model.norm.weight"]
        with (ensure_graph(tiny, FAST[0], Tokenizer(tiny)) / "weights.bin").open("r+b") as file:
            file.seek(norm.offset)
            file.write(bytes(norm.n_bytes))
        lines = server.chat("Again", stream=True, max_tokens=1000).text.split("\n\n")[:-2]
        assert (
            "the device went wrong"
            in json.loads(lines[-1].removeprefix("data: "))["error"]["message"]
        )
        assert len(lines) < 100
        assert server.chat().json()["choices"] == sound
        assert "damaged; converting it again" in server.log


def test_a_frozen_worker_is_reported_and_replaced(tiny):
    with serving(*flags(tiny), "--worker-timeout", 2) as server, ThreadPoolExecutor() as pool:
        os.kill(frozen := server.worker_pid(), signal.SIGSTOP)
        pending = pool.submit(server.complete)
        wait_for(lambda: "not answering" in str(server.health()["problems"]))
        assert server.health()["status"] == "degraded"
        assert "hung for 2 seconds" in pending.result().json()["error"]["message"]
        assert server.complete().status_code == 200
        assert is_gone(frozen)
        assert server.health()["status"] == "ready"


async def test_a_killed_worker_comes_back_ever_more_slowly_until_it_is_given_up(tiny):
    async with service_for(tiny) as service:
        model, delays = service.suggester.model, []
        before, _ = await generate(model, "def")
        for _ in range(5):
            await eventually(lambda: model.state == "ready")
            assert (await generate(model, "def"))[0] == before
            os.kill(model.describe()["worker_pid"], signal.SIGKILL)
            await eventually(lambda: model.state != "ready")
            assert "was killed" in service.problems()[0]
            delays.append(model.supervisor.back_off)
        assert delays[0] <= 0.5 < delays[-1]
        assert (service.status(), model.supervisor.process) == ("failed", None)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_ends_everything_even_with_a_frozen_worker(tiny, name):
    with serving(*flags(tiny, tiny)) as server, ThreadPoolExecutor() as pool, over_socket(server):
        worker = server.worker_pid()
        # Only Linux can end a stopped orphan; elsewhere it ends when its pipe closes.
        if name != "SIGKILL" or sys.platform == "linux":
            os.kill(worker, signal.SIGSTOP)
            pool.submit(server.chat)
            wait_for(lambda: server.health()["status"] == "degraded")
        server.process.send_signal(getattr(signal, name))
        assert server.process.wait(2) == (-9 if name == "SIGKILL" else 0)
        wait_for(lambda: is_gone(worker), 2)


def test_ctrl_c_does_not_wait_for_a_download_and_health_answers_meanwhile(tiny, home):
    with fake_hub({"acme/tiny": tiny}) as hub:
        hub.tamper = lambda body, start: time.sleep(30) or body
        with serving(*flags("acme/tiny"), env={"HF_ENDPOINT": hub.url}, ready=False) as server:
            wait_for(lambda: ("GET", "acme/tiny", "model.safetensors", None) in hub.requests)
            assert server.health()["status"] == "loading"
            assert server.complete().status_code == 503
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(2) == 0


def test_cancelling_never_aborts_the_chat_models_first_load(tiny, home):
    with fake_hub({"Qwen/Qwen2.5-Coder-0.5B-Instruct": tiny}) as hub:
        hub.tamper = lambda body, start: time.sleep(1) or body
        with serving(*flags(tiny, "auto"), env={"HF_ENDPOINT": hub.url}) as server:
            assert server.health()["placement"]["chat"]["state"] == "on first use"
            assert {request[2] for request in hub.requests} == {"config.json"}
            with pytest.raises(httpx2.TimeoutException):
                body = {"messages": [{"role": "user", "content": "Hi"}]}
                server.http.post("/v1/chat/completions", json=body, timeout=0.5)
            assert server.complete().status_code == 200
            wait_for(lambda: server.health()["placement"]["chat"]["state"] == "ready")


def test_unloading_ends_the_worker_and_a_request_brings_it_back(tiny):
    with serving(*flags(tiny, tiny), "--unload-after", 1) as server:
        wait_for(lambda: len(server.tree()) == 1)
        health = server.health()
        assert (health["status"], health["placement"]["chat"]["state"]) == ("ready", "unloaded")
        assert server.complete().status_code == server.chat().status_code == 200


def test_an_idle_tree_with_both_models_and_an_editor_does_nothing(tiny, tmp_path):
    (tmp_path / "a.py").write_text("def a(): ...\n")
    with serving(*flags(tiny, tiny), "--repo", tmp_path) as server, over_socket(server) as editor:
        editor.initialize()
        editor.open("file:///b.py", "x = ")
        editor.suggest("file:///b.py", 0, 4)
        assert server.chat().status_code == 200
        server.wait_for_log("Indexed")
        time.sleep(1)
        worker = psutil.Process(server.worker_pid())

        def used():
            threads = [psutil.Process(t.id) for t in worker.threads()] if psutil.LINUX else [worker]
            seconds = sum(sum(process.cpu_times()[:2]) for process in server.tree())
            return seconds, sum(sum(thread.num_ctx_switches()) for thread in threads)

        before = used()
        time.sleep(6)
        after = used()
    assert (after[0] - before[0]) / 6 < 0.005
    assert after[1] == before[1], "the worker must not even wake"


def test_a_model_that_failed_to_load_is_tried_again_after_a_while(tiny, tiny_models, home):
    chat = tiny_models["qwen2"]
    for variant in (*FAST, SAFE):
        sabotage(chat, variant, one_letter)
    with fake_hub({"Qwen/Qwen2.5-Coder-0.5B-Instruct": chat}) as hub:
        flags = "--model", tiny, "--device", "cpu"
        with serving(*flags, env={"HF_ENDPOINT": hub.url}) as server:
            assert "refuses to run" in server.chat().text
            assert server.health()["placement"]["chat"]["state"] == "failed"
            for variant in (*FAST, SAFE):
                (ensure_graph(chat, variant, Tokenizer(chat)) / "manifest.json").unlink()
            wait_for(lambda: server.chat().status_code == 200)
            assert server.health()["status"] == "ready"


def test_chat_that_could_not_be_fetched_at_the_start_comes_when_asked_for(tiny, home):
    flags = "--model", tiny, "--device", "cpu"
    with fake_hub({}) as hub, serving(*flags, env={"HF_ENDPOINT": hub.url}) as server:
        assert server.chat().status_code == 503
        hub.repos["HuggingFaceTB/SmolLM2-135M-Instruct"] = tiny
        wait_for(lambda: server.chat().status_code == 200)
        assert (server.health()["status"], server.complete().status_code) == ("ready", 200)
