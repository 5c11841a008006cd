"""The outline that both graph forms share.

There is no `Shape` arithmetic anywhere, because runtimes place it on the CPU. Lengths are inputs.
Attributes are spelt out, because providers and versions disagree on defaults.
"""

from abc import ABC, abstractmethod

import onnx
from onnx import TensorProto

from completion.models.architectures.network import (
    Attention,
    Experts,
    Layer,
    Matrix,
    Mlp,
    Norm,
    Recurrence,
)
from completion.models.export.matrices import embed, project
from completion.models.export.writer import GraphWriter
from completion.models.layout import Layout

# Enough to hold every likely spelling of a line's end.
_N_BEST = 16


class Decoder(ABC):
    batch: int | str

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.network = layout.network
        self.graph = GraphWriter(layout)

    @abstractmethod
    def norm(self, x: str, norm: Norm) -> str: ...

    @abstractmethod
    def attend(self, qkv: str, attention: Attention, index: int) -> str: ...

    @abstractmethod
    def recur(self, x: str, recurrence: Recurrence, index: int) -> str: ...

    @abstractmethod
    def consult(self, x: str, experts: Experts) -> str: ...

    @abstractmethod
    def gelu(self, x: str) -> str: ...

    def add_and_norm(self, state: str, update: str, norm: Norm) -> tuple[str, str]:
        state = self.graph.op("Add", state, update)
        return state, self.norm(state, norm)

    def build(self, n_tokens: int) -> onnx.ModelProto:
        graph = self.graph
        network = self.network
        state = self._embed(graph.input("tokens", TensorProto.INT32, self.batch, "length"))
        normed = self.norm(state, network.layers[0].mixer_norm)
        next_norms = [layer.mixer_norm for layer in network.layers[1:]] + [network.final_norm]
        for index, (layer, next_norm) in enumerate(zip(network.layers, next_norms, strict=True)):
            mixed = self._mix(normed, layer.mixer, index)
            if next_norm is network.final_norm:
                # The cache is complete by now, so only rows that need logits go on.
                mixed = self._wanted(mixed, layer.output.n_in)
                state = self._wanted(state, layer.output.n_out)
            update = self._scaled(self._project(mixed, layer.output), network.scales.update)
            state, normed = self.add_and_norm(state, update, layer.mlp_norm)
            update = self._scaled(self._feed_forward(normed, layer), network.scales.update)
            state, normed = self.add_and_norm(state, update, next_norm)
        normed = self._scaled(normed, network.scales.logits)
        logits = graph.output("logits", TensorProto.FLOAT, "n_wanted", network.head.n_out)
        graph.node("Cast", [self._project(normed, network.head)], [logits], to=TensorProto.FLOAT)
        self._choose(logits, min(n_tokens, network.head.n_out))
        return graph.finish()

    def _choose(self, logits: str, n_tokens: int) -> None:
        """The likeliest tokens and their probabilities, so that the logits can stay put."""
        graph = self.graph
        if n_tokens < self.network.head.n_out:
            start, end, axis = (graph.constant([each]) for each in (0, n_tokens, 1))
            logits = graph.op("Slice", logits, start, end, axis)
        n_best = min(_N_BEST, n_tokens)
        outputs = [
            graph.output("best_probabilities", TensorProto.FLOAT, "n_wanted", n_best),
            graph.output("best_tokens", TensorProto.INT64, "n_wanted", n_best),
        ]
        inputs = [graph.op("Softmax", logits, axis=1), graph.constant([n_best])]
        graph.node("TopK", inputs, outputs, axis=1, largest=1, sorted=1)

    def cache(self, kind: str, index: int) -> tuple[str, str]:
        """The input and the output that the worker binds to one buffer."""
        graph = self.graph
        heads = self.network.heads
        shape = (self.batch, heads.n_kv, "capacity", heads.size)
        past = graph.input(f"past.{index}.{kind}", graph.floats, *shape)
        return past, graph.output(f"present.{index}.{kind}", graph.floats, *shape)

    def positions(self) -> str:
        return self.graph.input("positions", TensorProto.INT32, self.batch, "length")

    def _wanted(self, x: str, width: int) -> str:
        wanted = self.graph.input("wanted", TensorProto.INT32, "n_wanted")
        return self.graph.rows(self.graph.reshape(x, -1, width), wanted)

    def _embed(self, tokens: str) -> str:
        graph = self.graph
        state = self._scaled(embed(graph, tokens), self.network.scales.embedding)
        if self.network.positions:
            learned = graph.weight(f"{self.network.positions.name}.weight")
            state = graph.op("Add", state, graph.rows(learned, self.positions()))
        return state

    def _project(self, x: str, matrix: Matrix) -> str:
        return project(self.graph, x, matrix)

    def _scaled(self, x: str, factor: float) -> str:
        if factor == 1:
            return x
        return self.graph.op("Mul", x, self.graph.constant(factor, self.layout.floats))

    def _mix(self, x: str, mixer: Attention | Recurrence, index: int) -> str:
        if isinstance(mixer, Recurrence):
            return self.recur(x, mixer, index)
        return self.attend(self._project(x, mixer.qkv), mixer, index)

    def _feed_forward(self, x: str, layer: Layer) -> str:
        updates = [self._mlp(x, layer.mlp)] if layer.mlp else []
        if layer.experts:
            updates.append(self.consult(x, layer.experts))
        return updates[0] if len(updates) == 1 else self.graph.op("Add", *updates)

    def _mlp(self, x: str, mlp: Mlp) -> str:
        graph = self.graph
        activate = self.gelu if mlp.activation == "gelu" else graph.silu
        up = self._project(x, mlp.up)
        if mlp.gate:
            inner = graph.op("Mul", activate(self._project(x, mlp.gate)), up)
        elif mlp.packed:
            gate, up = graph.split(up, (mlp.down.n_in, mlp.down.n_in), axis=-1)
            inner = graph.op("Mul", activate(gate), up)
        else:
            inner = activate(up)
        update = self._project(inner, mlp.down)
        if mlp.share:
            return graph.op("Mul", update, graph.op("Sigmoid", self._project(x, mlp.share)))
        return update
