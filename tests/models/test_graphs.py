import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from completion.base.errors import MidlineError
from completion.devices.cpu import Cpu
from completion.engine.worker.canary import divergence, fault_of, run_canary
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.decoding.sampling import log_sum
from completion.models.architectures import read_network
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from completion.models.weights.quantize import Compensator, dequantize, quantize
from completion.models.weights.rotation import balance, dequantize_rotated, quantize_rotated
from tests.support.checkpoints import CONFIGS, PROBE_TOKENS, write_checkpoint
from tests.support.running import runner_for

RECORDED = np.load(Path(__file__).with_name("transformers_logits.npz"))
ROTATED = Variant(8, int8_compute=True, rotated=True)


def probe_logits(runner):
    """Every fourth position, reached by a first prompt, chunks after a past, and decoding."""
    rows = []
    for start in range(0, len(PROBE_TOKENS), 8):
        rows.append(runner.extend(1, start, PROBE_TOKENS[start : start + 4], 1)[0])
        runner.extend(1, start + 4, PROBE_TOKENS[start + 4 : start + 7], 0)
        rows += runner.decode({1: PROBE_TOKENS[start + 7]}, [0, start + 7])
    return stacked_logits(rows)


@pytest.mark.parametrize("attention", ["fused", "plain"])
@pytest.mark.parametrize("name", CONFIGS)
def test_fp32_logits_match_transformers(tiny_models, name, attention):
    runner = runner_for(tiny_models[name], Variant(None, "fp32", attention))
    np.testing.assert_allclose(probe_logits(runner), RECORDED[name], atol=2e-4)


@pytest.mark.parametrize(
    ("variant", "limit"),
    [
        (Variant(None, "fp16"), 0.001),
        (Variant(None, "fp16", "plain"), 0.001),
        (Variant(8, int8_compute=True), 0.02),
        # Random weights have no outliers, which blocks suffer from and rotation removes.
        (ROTATED, 0.04),
        (Variant(8, "fp16"), 0.02),
    ],
    ids=lambda value: getattr(value, "key", ""),
)
@pytest.mark.parametrize("name", CONFIGS)
def test_smaller_precisions_stay_close(tiny_models, name, variant, limit):
    logits = probe_logits(runner_for(tiny_models[name], variant))
    assert np.mean(list(map(divergence, RECORDED[name], logits))) < limit


@pytest.mark.parametrize("variant", [Variant(4, int8_compute=True), Variant(4, "fp16", "plain")])
@pytest.mark.parametrize("name", CONFIGS)
def test_int4_graphs_compute_what_numpy_does_from_the_same_weights(tiny_models, name, variant):
    """Random weights lose too much at 4 bits to be compared with the recording."""
    folder = tiny_models[name]
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    assert max(run_canary(runner_for(folder, variant), graph, [0, 1], [0, 0]).values()) < 0.03


def test_the_canary_sees_a_gpu_kernel_that_is_wrong_only_for_long_passes(tiny, monkeypatch):
    graph = ensure_graph(tiny, Variant(None), Tokenizer(tiny))
    runner = runner_for(tiny, Variant(None))
    runner.provider = Cpu()
    runner.provider.kind = "a GPU"
    extend = runner.extend

    def wrong_when_long(slot, start, tokens, n_logits):
        return extend(slot, start, tokens if len(tokens) < 32 else tokens[::-1], n_logits)

    assert fault_of(run_canary(runner, graph, [0], [0, 0])) is None
    monkeypatch.setattr(runner, "extend", wrong_when_long)
    assert "a long prompt" in fault_of(run_canary(runner, graph, [0], [0, 0]))


def test_shards_give_the_same_model(tmp_path):
    folder = write_checkpoint(tmp_path, CONFIGS["qwen2"], n_shards=3)
    logits = probe_logits(runner_for(folder, Variant(None)))
    np.testing.assert_allclose(logits, RECORDED["qwen2"], atol=2e-4)


@pytest.mark.slow
def test_int8_is_within_a_hundredth_of_a_nat_of_fp32_on_code(smol, real_sources):
    tokenizer = Tokenizer(smol)
    texts = [tokenizer.encode(source[len(source) // 2 :])[:192] for source in real_sources[:3]]

    def logits(variant):
        runner = runner_for(smol, variant)
        return stacked_logits(
            row for tokens in texts for row in runner.extend(0, 0, tokens, len(tokens))
        )

    exact = logits(Variant(None))
    for variant in (ROTATED, Variant(8, int8_compute=True)):
        assert np.mean(list(map(divergence, exact, logits(variant)))) < 0.01, variant


def test_a_rotated_models_answer_does_not_depend_on_the_rest_of_its_pass(tiny):
    runner = runner_for(tiny, ROTATED)
    alone = stacked_logits(runner.extend(0, 0, PROBE_TOKENS[:6], 6))
    with_more = stacked_logits(runner.extend(1, 0, PROBE_TOKENS[:16], 16))
    np.testing.assert_allclose(with_more[:6], alone, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_rotated_levels_cannot_overflow_and_keep_a_product_with_outliers(seed):
    chance = np.random.default_rng(seed)
    rows = chance.standard_t(3, (48, 192)).astype(np.float32)
    rows[0] = 0
    rows[1] = 1
    inputs = chance.standard_normal((64, 192), np.float32)
    inputs[:, 7] *= 300
    inputs[:, 8] = 0
    factors = balance(inputs, [rows[:20], rows[20:]])
    levels, scales = quantize_rotated(rows, factors, 64)
    pairs = levels[:, 0::2].astype(int) + levels[:, 1::2]
    assert 255 * np.abs(pairs).max() <= np.iinfo(np.int16).max
    restored = dequantize_rotated(levels, scales, factors, 64)
    assert not restored[0].any()
    assert np.linalg.norm(inputs @ (restored - rows).T) < 0.01 * np.linalg.norm(inputs @ rows.T)


def test_the_graph_picks_the_best_of_the_tokenizers_tokens_only(tmp_path):
    folder = write_checkpoint(tmp_path, CONFIGS["llama"] | {"vocab_size": 640})
    n_tokens = len(Tokenizer(folder).token_bytes)
    runner = runner_for(folder, Variant(None))
    whole = runner.extend(0, 0, PROBE_TOKENS, len(PROBE_TOKENS))
    assert (stacked_logits(whole).argmax(axis=1) >= n_tokens).any()
    brief = runner.extend(0, 0, PROBE_TOKENS, len(PROBE_TOKENS), whole=False)
    for full, reduced in zip(whole, brief, strict=True):
        logits = full.logits[:n_tokens]
        best = np.argsort(-logits)[:3].tolist()
        assert reduced.logits is None
        assert reduced.best_tokens[:3].tolist() == best
        expected = pytest.approx(log_sum(logits[best]) - log_sum(logits), abs=1e-4)
        assert (reduced.logprob(best), full.logprob(best)) == (expected, expected)


@pytest.mark.parametrize("bits", [4, 8])
def test_quantising_keeps_zeros_and_bounds_the_error(bits):
    rows = np.random.default_rng(0).standard_normal((8, 64)).astype(np.float32)
    rows[0] = 0
    restored = dequantize(*quantize(rows, bits, 32, np.dtype(np.float32)), bits)
    assert not restored[0].any()
    assert np.abs(restored - rows).max() <= 2 * np.abs(rows).max() / 2 ** (bits - 1)


def test_compensated_rounding_halves_the_error_of_a_matrixs_output():
    chance, floats = np.random.default_rng(0), np.dtype(np.float32)
    mixing = chance.standard_normal((48, 1088), np.float32) * chance.lognormal(size=1088).astype(
        floats
    )
    seen, unseen = chance.standard_normal((2, 512, 48), np.float32) @ mixing
    rows = chance.standard_normal((40, 1088), np.float32)
    rows[0] = 0
    plain = dequantize(*quantize(rows, 4, 32, floats), 4)
    compensated = dequantize(*Compensator(seen, 64, floats).quantize(rows), 4)
    errors = [np.square(unseen @ (each - rows).T).mean() for each in (plain, compensated)]
    assert errors[1] < errors[0] / 2
    assert not compensated[0].any()


def test_a_graph_is_built_once_and_again_when_the_weights_change(tmp_path, home):
    def graph():
        return ensure_graph(tmp_path, Variant(8), Tokenizer(tmp_path))

    write_checkpoint(tmp_path, CONFIGS["llama"])
    first = graph()
    built_at = (first / "model.onnx").stat().st_mtime_ns
    assert (graph() / "model.onnx").stat().st_mtime_ns == built_at
    size = (first / "weights.bin").stat().st_size
    (first / "weights.bin").write_bytes(b"cut short")
    assert (graph() / "weights.bin").stat().st_size == size
    write_checkpoint(tmp_path, CONFIGS["llama"], seed=1)
    assert graph() != first


@pytest.mark.slow
def test_conversion_holds_far_less_than_the_model(tmp_path, home):
    shape = {"hidden_size": 1024, "intermediate_size": 2048, "num_attention_heads": 16}
    write_checkpoint(tmp_path, CONFIGS["llama"] | shape | {"num_hidden_layers": 12})
    script = """
import pathlib, sys, onnx, psutil
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
folder, process, seen = pathlib.Path(sys.argv[1]), psutil.Process(), []
before = process.memory_info().rss
watch = lambda *_: seen.append(process.memory_info().rss)
ensure_graph(folder, Variant(8), Tokenizer(folder), watch)
print(max(seen) - before, "torch" in sys.modules or "onnxruntime" in sys.modules)
"""
    grown, heavy = subprocess.check_output([sys.executable, "-c", script, tmp_path]).split()
    assert int(grown) < (tmp_path / "model.safetensors").stat().st_size / 3
    assert heavy == b"False"


def _edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(CONFIGS["llama"] | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "model.safetensors").write_bytes(b"<html>down</html>"), "is damaged"),
        (lambda f: (f / "model.safetensors").unlink(), "no .safetensors weights"),
        (lambda f: (f / "config.json").write_text("{"), "config.json is damaged"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "tokenizer.json is damaged"),
        (lambda f: (f / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda f: _edit_config(f, num_hidden_layers=3), "is missing"),
        (lambda f: _edit_config(f, intermediate_size=128), "disagrees with config.json"),
        (lambda f: _edit_config(f, hidden_size="big"), "hidden_size must be"),
        (lambda f: _edit_config(f, model_type="mamba"), "'mamba'.*not supported.*llama-server"),
        (
            lambda f: _edit_config(f, rope_scaling={"type": "longrope"}),
            "'longrope' is not supported",
        ),
        (lambda f: _edit_config(f, quantization_config={"bits": 4}), "already quantised"),
    ],
)
def test_a_bad_model_is_explained_and_leaves_no_graph(tmp_path, home, damage, message):
    damage(write_checkpoint(tmp_path, CONFIGS["llama"]))
    with pytest.raises(MidlineError, match=message):
        ensure_graph(tmp_path, Variant(8), Tokenizer(tmp_path))
    assert not list(home.glob("graphs/*/*.bin"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_read(tmp_path, encoding):
    text = json.dumps(CONFIGS["llama"], indent=1)
    (tmp_path / "config.json").write_text(text, encoding=encoding, newline="\r\n")
    assert len(read_network(tmp_path).layers) == 2
