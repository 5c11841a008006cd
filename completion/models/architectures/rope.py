"""Rotary position frequencies, with the scalings that supported models use."""

import math

from completion.models.architectures.network import Config, Rotary


def rope_settings(config: Config) -> Config:
    # transformers 5 moved both `rope_theta` and `rope_scaling` into `rope_parameters`.
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def rotary_of(config: Config, n_turning: int) -> Rotary:
    """Reads a config's rotary embedding, which rotates `n_turning` dimensions of a head."""
    rope = rope_settings(config)
    theta = float(rope.get("rope_theta") or config.get("rope_theta") or 10_000)
    plain = [theta ** (-index / n_turning) for index in range(0, n_turning, 2)]
    match rope.get("rope_type") or rope.get("type") or "default":
        case "default":
            return Rotary(tuple(plain))
        case "linear":
            return Rotary(tuple(frequency / rope["factor"] for frequency in plain))
        case "llama3":
            return Rotary(tuple(_by_band(frequency, rope) for frequency in plain))
        case "yarn":
            return _yarn(plain, theta, rope, config["max_position_embeddings"])
        case other:
            raise ValueError(
                f"RoPE scaling {other!r} is not supported, only linear, llama3 and yarn"
            )


def _yarn(plain: list[float], theta: float, rope: Config, max_positions: int) -> Rotary:
    """As `_by_band`, but blended by a frequency's index, and with sharper attention."""
    if rope.get("mscale") and rope.get("mscale_all_dim"):
        raise ValueError("YaRN with mscale is not supported")
    trained = rope.get("original_max_position_embeddings") or max_positions
    factor = rope.get("factor") or max_positions / trained

    def index_that_turns(times: float) -> float:
        return len(plain) * math.log(trained / (times * 2 * math.pi)) / math.log(theta)

    first = index_that_turns(rope.get("beta_fast") or 32)
    last = index_that_turns(rope.get("beta_slow") or 1)
    if rope.get("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    first, last = max(first, 0), min(last, 2 * len(plain) - 1)
    frequencies = []
    for index, frequency in enumerate(plain):
        scaled = min(max((index - first) / (last - first or 0.001), 0.0), 1.0)
        frequencies.append(frequency * (1 - scaled + scaled / factor))
    usual_scale = 1 + 0.1 * math.log(max(factor, 1))
    return Rotary(tuple(frequencies), float(rope.get("attention_factor") or usual_scale))


def _by_band(frequency: float, rope: Config) -> float:
    """Slow frequencies are scaled, fast ones are kept, and those between are blended."""
    turns = rope["original_max_position_embeddings"] * frequency / (2 * math.pi)
    low = rope["low_freq_factor"]
    high = rope["high_freq_factor"]
    kept = min(max((turns - low) / (high - low), 0.0), 1.0)
    return float(frequency * (kept + (1 - kept) / rope["factor"]))
