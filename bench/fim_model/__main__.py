"""Trains the test model, or goes on training it, and prints its folder.

    uv run --group training python -m bench.fim_model [--format codestral] [--steps N]

It may be stopped at any time: the model and the optimiser are saved every few steps. Besides the
true text, the model learns its own predictions from the prefix alone: a far richer signal.
"""

import argparse
import shutil
import time
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from bench.fim_model.examples import Example, ExampleMaker
from bench.fim_model.network import Network
from bench.timing_models import SMOL, with_fim_markers
from completion.base.home import home
from completion.models.sources.download import download_model
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.prompt.formats import FORMATS, Format

# Only holes that come after their prefix can share it.
_HOLES_PER_EXAMPLE = {"qwen2.5-coder": 6, "codestral": 2}
_EXAMPLES_PER_STEP = {"qwen2.5-coder": 1, "codestral": 3}
_LEARNING_RATE = 7e-4
_WARM_UP_STEPS = 20
_STEPS_PER_SAVE = 25
# The saved model is a moving average of the weights, so that any step is a good one to stop at.
_AVERAGE_OVER_STEPS = 50
_END_WEIGHT = 3.0
# The untrained model cannot see the suffix, so its lessons pull against using it. They count for
# less after the first steps, unless the format's jump over the suffix is still to be learnt.
_FIRST_STEPS = 50
_LATER_TEACHER_WEIGHT = {"qwen2.5-coder": 1.0, "codestral": 0.25}


def prepare_folder(format: Format) -> Path:
    """Writes all of the model but its weights, with spare tokens renamed to the markers."""
    original = download_model(SMOL)
    folder = home() / "bench" / f"SmolLM2-135M-trained-{format.name}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "tokenizer_config.json"):
        shutil.copyfile(original / name, folder / name)
    renamed = with_fim_markers((original / "tokenizer.json").read_text("utf-8"), format)
    (folder / "tokenizer.json").write_text(renamed, "utf-8")
    return folder


def losses(network: Network, example: Example, end: int) -> Tensor:
    """The losses on the true text, on where it ends, and against the untrained model."""
    rows, tokens, teacher_rows = torch.tensor(example.targets).T
    is_aligned = teacher_rows >= 0
    with torch.no_grad():
        chain = list(range(-1, len(example.passage) - 1))
        taught = network.states(example.passage, chain, adapted=False)
        taught = [each[teacher_rows[is_aligned]] for each in taught]
    states = [each[rows] for each in network.states(example.tokens, example.parents, adapted=True)]

    # Whether to end is judged apart from what to write, of which alone the teacher knows anything.
    logits = network.logits(states[-1], adapted=True)
    text_logits = logits.index_fill(1, torch.tensor([end]), -1e4)
    ends = tokens == end
    end_odds = logits[:, end] - text_logits.logsumexp(1)
    end_loss = functional.binary_cross_entropy_with_logits(end_odds, ends.float())
    logprobs = text_logits.log_softmax(1)
    text_loss = functional.nll_loss(logprobs[~ends], tokens[~ends], reduction="sum") / len(tokens)

    teacher_logits = network.logits(taught[-1], adapted=False)
    teacher = teacher_logits.index_fill(1, torch.tensor([end]), -1e4).log_softmax(1)
    divergence = (teacher.exp() * (teacher - logprobs[is_aligned])).sum() / len(tokens)
    distances = [
        ((ours[is_aligned] - theirs).square().sum(1) / theirs.square().sum(1)).sum() / len(tokens)
        for ours, theirs in zip(states[:-1], taught[:-1], strict=True)
    ]
    return torch.stack([text_loss, end_loss, divergence, torch.stack(distances).mean()])


def train(format: Format, n_steps: int) -> Path:
    folder = prepare_folder(format)
    tokenizer = Tokenizer(folder)
    end = min(tokenizer.end_ids)
    torch.manual_seed(0)
    markers = [end, *(tokenizer.markers[each] for each in format.markers)]
    network = Network(download_model(SMOL), markers)
    optimiser = torch.optim.AdamW(network.trained.values(), betas=(0.9, 0.98), fused=True)
    average = {name: each.detach().clone() for name, each in network.trained.items()}
    checkpoint = folder / "training.state"
    n_done = 0
    if checkpoint.exists():
        n_done, trained, average, optimiser_state = torch.load(checkpoint)
        optimiser.load_state_dict(optimiser_state)
        for name, parameter in network.trained.items():
            parameter.data.copy_(trained[name])

    maker = ExampleMaker(tokenizer, format, _HOLES_PER_EXAMPLE[format.name])
    n_examples = _EXAMPLES_PER_STEP[format.name]
    recent = []
    for step in range(n_done + 1, n_steps + 1):
        teacher = 1.0 if step <= _FIRST_STEPS else _LATER_TEACHER_WEIGHT[format.name]
        loss_weights = torch.tensor([1.0, _END_WEIGHT, teacher, teacher]) / n_examples
        for index in range(n_examples):
            parts = losses(network, maker.make(seed=step * n_examples + index), end)
            (parts @ loss_weights).backward()
            recent.append(parts.detach())
        torch.nn.utils.clip_grad_norm_(network.trained.values(), 1.0)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, step / _WARM_UP_STEPS)
        optimiser.step()
        optimiser.zero_grad()
        for name, parameter in network.trained.items():
            average[name].lerp_(parameter.detach(), max(1 / _AVERAGE_OVER_STEPS, 4 / (step + 3)))
        if step % _STEPS_PER_SAVE == 0 or step == n_steps:
            scratch = folder / "unfinished"
            torch.save((step, network.trained, average, optimiser.state_dict()), scratch)
            scratch.replace(checkpoint)
            save_file(network.merged(average), scratch, {"format": "pt"})
            scratch.replace(folder / "model.safetensors")
            text, ending, divergence, distance = torch.stack(recent).mean(0).tolist()
            recent.clear()
            print(
                f"Step {step}, {time.process_time():.0f} s of CPU: text {text:.3f}, end "
                f"{ending:.3f}, divergence {divergence:.3f}, distance {distance:.3f}",
                flush=True,
            )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Teach SmolLM2-135M to fill in the middle.")
    parser.add_argument("--format", choices=_HOLES_PER_EXAMPLE, default="qwen2.5-coder")
    parser.add_argument("--steps", type=int, default=1000, help="in all, with earlier runs")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    # Tiny attention weights would otherwise take the processor's slow path.
    torch.set_flush_denormal(True)
    print(train(FORMATS[options.format], options.steps))


if __name__ == "__main__":
    main()
