"""Chat is sampled as the model's `generation_config.json` says."""

import json
import shutil

import numpy as np
import pytest

from completion.base.errors import MidlineError
from completion.chat.chat import ChatRequest, own_sampling
from completion.engine.model import Message
from completion.engine.protocol import Sampling
from completion.engine.worker.decoding.sampling import Sampler
from tests.support.running import service_for


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, Sampling()),
        ({"temperature": 0.7, "top_k": None}, Sampling()),
        (
            {"do_sample": True, "temperature": 0.7, "top_k": 20, "repetition_penalty": 1.05},
            Sampling(temperature=0.7, top_k=20, repetition_penalty=1.05),
        ),
    ],
)
def test_the_file_is_read_as_transformers_reads_it(tmp_path, config, expected):
    (tmp_path / "generation_config.json").write_text(json.dumps(config))
    assert own_sampling(tmp_path) == expected


def test_a_senseless_value_is_named(tmp_path):
    (tmp_path / "generation_config.json").write_text('{"top_p": 7}')
    with pytest.raises(MidlineError, match=r"generation_config\.json.*top_p"):
        own_sampling(tmp_path)


def test_the_penalty_lowers_each_seen_token_once_whatever_its_sign():
    sampler = Sampler(Sampling(repetition_penalty=2))
    assert sampler.penalised(np.array([4.0, -4.0, 3.0]), [0, 1, 0], []).tolist() == [2, -8, 3]


async def test_a_request_overrides_only_what_it_sets(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    config = {"do_sample": True, "temperature": 2.0, "repetition_penalty": 5.0}
    (folder / "generation_config.json").write_text(json.dumps(config))
    async with service_for("none", chat_model=str(folder)) as service:

        async def answer(**sampling):
            request = ChatRequest([Message("user", "Hello")], 40, sampling)
            return "".join([piece.text async for piece in service.chat.stream(request)])

        assert await answer(seed=1) != await answer(seed=2)
        greedy = await answer(temperature=0)
        assert greedy == await answer(temperature=0, repetition_penalty=5.0)
        assert greedy != await answer(temperature=0, repetition_penalty=1.0)
