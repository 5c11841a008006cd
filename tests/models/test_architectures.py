"""Gemma, Granite, the mixtures of experts and the hybrids, against transformers' logits."""

import json

import numpy as np
import pytest

from completion.base.errors import MidlineError
from completion.devices import PROVIDERS
from completion.engine.worker.canary import divergence, run_canary
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.loaded_model import open_runner
from completion.engine.worker.timing import time_passes
from completion.models.architectures import ARCHITECTURES, read_network
from completion.models.export.sample import sample_of, write_random_graph
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.models.test_graphs import RECORDED, probe_logits
from tests.support.checkpoints import DENSE_CONFIGS, MORE_CONFIGS, PROBE_TOKENS
from tests.support.running import runner_for


def worst_canary(folder, variant):
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    return max(run_canary(runner_for(folder, variant), graph, [0, 1], [0, 0]).values())


@pytest.mark.parametrize(
    ("name", "form"),
    [(name, "fused") for name in MORE_CONFIGS] + [(name, "plain") for name in DENSE_CONFIGS],
)
def test_fp32_logits_match_transformers_and_numpy(more_models, name, form):
    variant = Variant(None, "fp32", form)
    runner = runner_for(more_models[name], variant)
    np.testing.assert_allclose(probe_logits(runner), RECORDED[name], atol=3e-4)
    assert worst_canary(more_models[name], variant) < 1e-4


@pytest.mark.parametrize("name", MORE_CONFIGS)
def test_logits_after_a_rewind_match_transformers(more_models, name):
    runner = runner_for(more_models[name], Variant(None))
    runner.extend(0, 0, PROBE_TOKENS[:9], 0)
    # The wrong turn is in the middle of a pass, where a hybrid has no snapshot.
    runner.extend(0, 9, [*PROBE_TOKENS[9:14], 1, 2, 3], 0)
    runner.decode({0: 4}, [17, 0])
    start = runner.rewind(0, 14)
    assert start == (9 if runner.state_bytes else 14)
    logits = stacked_logits(runner.extend(0, start, PROBE_TOKENS[start:], 17))
    np.testing.assert_allclose(logits[::4], RECORDED[name][3:], atol=3e-4)


@pytest.mark.parametrize("name", MORE_CONFIGS)
@pytest.mark.parametrize("rotated", [False, True])
def test_int8_stays_close_to_transformers(more_models, name, rotated):
    variant = Variant(8, int8_compute=True, rotated=rotated)
    logits = probe_logits(runner_for(more_models[name], variant))
    # The median, as rounding can tip a random router to another expert.
    assert np.median(list(map(divergence, RECORDED[name], logits))) < 0.02


@pytest.mark.parametrize("name", ["granite4h-experts", "qwen3_5-experts"])
def test_int4_graphs_compute_what_numpy_does_from_the_same_weights(more_models, name):
    assert worst_canary(more_models[name], Variant(4)) < 1e-3


def test_a_sample_of_a_hybrid_has_attention_and_can_be_timed(tmp_path):
    layers = {"num_hidden_layers": 10, "layer_types": ["mamba"] * 5 + ["attention"] + ["mamba"] * 4}
    config = MORE_CONFIGS["granite4h-experts"] | layers
    sample = sample_of(ARCHITECTURES[config["model_type"]](config))
    assert (len(sample.recurrences()), len(sample.attentions())) == (3, 1)
    write_random_graph(tmp_path, Layout(sample, Variant(8, int8_compute=True)))
    assert time_passes(open_runner(PROVIDERS["cpu"], tmp_path, False, 1, 64, 1)).step_seconds > 0


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("gemma", {"hidden_act": "relu"}, "'relu' is not supported"),
        ("granite", {"logits_scaling": "8"}, "logits_scaling must be a positive number"),
        ("granite4h", {"layer_types": ["mamba"] * 3}, "one layer must have attention"),
        ("granite4h", {"layer_types": ["attention"]}, "layer_types must list"),
        ("granite4h", {"mamba_n_groups": 2}, "mamba_n_groups must be 1"),
        ("granite4h", {"time_step_limit": [0, 1]}, "time_step_limit"),
        ("qwen3_moe", {"norm_topk_prob": False}, "norm_topk_prob"),
        ("qwen3_moe", {"num_experts_per_tok": 9}, "more than the 8 experts"),
        ("qwen3_moe", {"num_experts": 10**7}, "more than the 1024"),
        ("mellum", {"moe_intermediate_size": 48}, "multiples of 64"),
        ("qwen3_5", {"text_config": None}, "Cannot use"),
    ],
)
def test_a_config_that_cannot_be_run_is_explained(tmp_path, name, changes, message):
    (tmp_path / "config.json").write_text(json.dumps(MORE_CONFIGS[name] | changes))
    with pytest.raises(MidlineError, match=message):
        read_network(tmp_path)
