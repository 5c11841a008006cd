"""A forward pass in numpy that shares no code with ONNX Runtime, for the canary to trust."""

from collections.abc import Callable

import numpy as np

from completion.models.architectures.network import (
    Attention,
    Experts,
    Matrix,
    Mlp,
    Norm,
    Recurrence,
    Rotary,
)
from completion.models.export.weights import WeightsFile
from completion.models.weights.quantize import Array


class Reference:
    """Runs a converted model in numpy, reading one matrix at a time from disk."""

    def __init__(self, weights: WeightsFile, before_use: Callable[[Matrix, Array], None]) -> None:
        self._weights = weights
        self._before_use = before_use
        self._network = weights.layout.network

    def logits(self, tokens: Array) -> Array:
        """From `[texts, length]` token ids to `[texts, length, vocabulary]`."""
        return self._project(self.hidden(tokens), self._network.head)

    def hidden(self, tokens: Array) -> Array:
        network = self._network
        length = tokens.shape[1]
        rows = [self._weights.rows(network.embedding, token, token + 1) for token in tokens.flat]
        state = np.concatenate(rows).reshape(*tokens.shape, -1) * network.scales.embedding
        if network.positions:
            state = state + self._weights.rows(network.positions, 0, length)
        for layer in network.layers:
            x = self._norm(state, layer.mixer_norm)
            if isinstance(layer.mixer, Attention):
                mixed = self._attend(x, layer.mixer)
            elif layer.mixer.rule == "delta":
                mixed = self._delta_net(x, layer.mixer)
            else:
                mixed = self._mamba(x, layer.mixer)
            state = state + self._project(mixed, layer.output) * network.scales.update
            x = self._norm(state, layer.mlp_norm)
            if layer.mlp:
                state = state + self._mlp(x, layer.mlp) * network.scales.update
            if layer.experts:
                state = state + self._consult(x, layer.experts) * network.scales.update
        return self._norm(state, network.final_norm) * network.scales.logits

    def _project(self, x: Array, matrix: Matrix) -> Array:
        flat = x.reshape(-1, matrix.n_in)
        self._before_use(matrix, flat)
        result: Array = np.concatenate(
            [flat @ piece for piece in self._weights.columns(matrix)], -1
        )
        if matrix.bias:
            result += self._weights.floats(f"{matrix.name}.bias")
        return result.reshape((*x.shape[:-1], matrix.n_out))

    def _norm(self, x: Array, norm: Norm) -> Array:
        if norm.centred:
            x = x - x.mean(-1, keepdims=True)
        x = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + norm.epsilon)
        result: Array = x * self._weights.floats(f"{norm.name}.weight")
        if norm.centred:
            result += self._weights.floats(f"{norm.name}.bias")
        return result

    def _mlp(self, x: Array, mlp: Mlp) -> Array:
        activate = _gelu if mlp.activation == "gelu" else _silu
        up = self._project(x, mlp.up)
        if mlp.gate:
            inner = up * activate(self._project(x, mlp.gate))
        elif mlp.packed:
            gate, up = np.split(up, 2, axis=-1)
            inner = up * activate(gate)
        else:
            inner = activate(up)
        update = self._project(inner, mlp.down)
        return update * _sigmoid(self._project(x, mlp.share)) if mlp.share else update

    def _consult(self, x: Array, experts: Experts) -> Array:
        flat = x.reshape(-1, x.shape[-1])
        scores = self._project(flat, experts.router)
        chosen = np.argsort(-scores, axis=-1)[:, : experts.n_chosen]
        shares = _softmax(np.take_along_axis(scores, chosen, -1))

        def rows_of(matrix: Matrix, expert: int) -> Array:
            height = matrix.n_out // experts.count
            return self._weights.rows(matrix, expert * height, (expert + 1) * height)

        for matrix in (experts.up, experts.down):
            self._before_use(matrix, flat)
        result = np.zeros_like(flat)
        for expert in np.unique(chosen).tolist():
            tokens, ranks = np.nonzero(chosen == expert)
            paired = flat[tokens] @ rows_of(experts.up, expert).T
            inner = _silu(paired[:, 0::2]) * paired[:, 1::2]
            result[tokens] += shares[tokens, ranks, None] * (
                inner @ rows_of(experts.down, expert).T
            )
        return result.reshape(x.shape)

    def _attend(self, x: Array, attention: Attention) -> Array:
        heads = self._network.heads
        n_texts, length, _ = x.shape
        key_width = heads.widths[1]
        parts = np.split(self._project(x, attention.qkv), [-2 * key_width, -key_width], axis=-1)
        counts = heads.n_query, heads.n_kv, heads.n_kv
        query, key, value = (
            part.reshape(n_texts, length, count, -1).swapaxes(1, 2)
            for part, count in zip(parts, counts, strict=True)
        )
        query, gate = query[..., : heads.size], query[..., heads.size :]
        if attention.query_norm and attention.key_norm:
            query = self._norm(query, attention.query_norm)
            key = self._norm(key, attention.key_norm)
        if attention.rotary:
            query = self._rotate(query, attention.rotary)
            key = self._rotate(key, attention.rotary)
        key, value = (np.repeat(part, heads.n_query // heads.n_kv, 1) for part in (key, value))
        distance = np.arange(length)[:, None] - np.arange(length)
        visible = (distance >= 0) & (distance < (attention.window or length))
        scores = np.where(visible, query @ key.swapaxes(2, 3) * self._network.score_scale, -np.inf)
        mixed: Array = _softmax(scores) @ value
        if attention.gated:
            mixed *= _sigmoid(gate)
        return mixed.swapaxes(1, 2).reshape(n_texts, length, -1)

    def _rotate(self, x: Array, rotary: Rotary) -> Array:
        tables = self._weights.layout.rotary_tables[rotary]
        cos, sin = (self._weights.floats(name, 0, x.shape[2]) for name in tables)
        half = len(rotary.frequencies)
        first, second, still = np.split(x, [half, 2 * half], axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin, still], -1)

    def _delta_net(self, x: Array, own: Recurrence) -> Array:
        assert own.rates
        channels, gate = np.split(self._project(x, own.inputs), [own.convolution.n_out], axis=-1)
        convolved = self._convolve(channels, own.convolution)
        query, key, value = np.split(convolved, [own.key_width, 2 * own.key_width], axis=-1)
        query, key = (_unit(_by_head(part, own.n_key_heads)) for part in (query, key))
        if own.takes_turns:
            query, key = (
                np.tile(part, (own.n_heads // own.n_key_heads, 1)) for part in (query, key)
            )
        strength, step = np.split(self._project(x, own.rates), 2, axis=-1)
        decay = self._decay(self._step(step, own), own)
        read = _scan(query, key, _by_head(value, own.n_heads), decay, _sigmoid(strength))
        return self._norm(read * own.key_size**-0.5, own.norm).reshape(gate.shape) * _silu(gate)

    def _mamba(self, x: Array, own: Recurrence) -> Array:
        assert own.skip
        inputs = self._project(x, own.inputs)
        gate, channels, step = np.split(inputs, [own.value_width, -own.n_heads], axis=-1)
        convolved = self._convolve(channels, own.convolution)
        value, key, query = np.split(convolved, [own.value_width, -own.key_width], axis=-1)
        query, key = (_by_head(part, own.n_key_heads) for part in (query, key))
        value = _by_head(value, own.n_heads)
        step = self._step(step, own)
        read = _scan(query, key, value * step[..., None], self._decay(step, own), None)
        read += value * self._weights.floats(own.skip.name)[:, None]
        return self._norm(read.reshape(gate.shape) * _silu(gate), own.norm)

    def _convolve(self, x: Array, taps: Matrix) -> Array:
        weight = self._weights.rows(taps, 0, taps.n_out)
        padded = np.pad(x, [(0, 0), (taps.n_in - 1, 0), (0, 0)])
        result = np.zeros_like(x)
        for tap in range(taps.n_in):
            result += padded[:, tap : tap + x.shape[1]] * weight[:, tap]
        if taps.bias:
            result += self._weights.floats(f"{taps.name}.bias")
        return _silu(result)

    def _step(self, x: Array, own: Recurrence) -> Array:
        result: Array = np.logaddexp(0, x + self._weights.floats(own.step_bias.name))
        return result

    def _decay(self, step: Array, own: Recurrence) -> Array:
        result: Array = np.exp(-np.exp(self._weights.floats(own.log_decay.name)) * step)
        return result


def _scan(query: Array, key: Array, value: Array, decay: Array, strength: Array | None) -> Array:
    """A token at a time. With `strength`, a value replaces what its key held, by that much."""
    n_texts, length, n_heads, value_size = value.shape
    query, key = (np.repeat(part, n_heads // part.shape[2], 2) for part in (query, key))
    memory = np.zeros((n_texts, n_heads, key.shape[-1], value_size), np.float32)
    read = np.empty_like(value)
    for at in range(length):
        memory *= decay[:, at, :, None, None]
        written = value[:, at, :, None]
        if strength is not None:
            written = (written - key[:, at, :, None] @ memory) * strength[:, at, :, None, None]
        memory += key[:, at, :, :, None] * written
        read[:, at] = (query[:, at, :, None] @ memory)[:, :, 0]
    return read


def _by_head(x: Array, n_heads: int) -> Array:
    return x.reshape((*x.shape[:2], n_heads, -1))


def _unit(x: Array) -> Array:
    result: Array = x / np.sqrt(np.square(x).sum(-1, keepdims=True) + 1e-6)
    return result


def _softmax(x: Array) -> Array:
    shares: Array = np.exp(x - x.max(-1, keepdims=True))
    shares /= shares.sum(-1, keepdims=True)
    return shares


def _sigmoid(x: Array) -> Array:
    result: Array = 0.5 * (1 + np.tanh(x / 2))
    return result


def _silu(x: Array) -> Array:
    result: Array = x * _sigmoid(x)
    return result


def _gelu(x: Array) -> Array:
    result: Array = x * 0.5 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))
    return result
