"""The graph for CPU, CUDA and WebGPU, built on ONNX Runtime's fused operators."""

from onnx import TensorProto

from completion.models.architectures.network import Attention, Experts, Norm, Recurrence
from completion.models.export.decoder import Decoder
from completion.models.export.matrices import consult
from completion.models.export.recurrence import recur


class FusedDecoder(Decoder):
    batch = "batch"

    def norm(self, x: str, norm: Norm) -> str:
        graph = self.graph
        inputs = [x, graph.weight(f"{norm.name}.weight")]
        if norm.centred:
            inputs.append(graph.weight(f"{norm.name}.bias"))
        kind = "LayerNormalization" if norm.centred else "SimplifiedLayerNormalization"
        return graph.op(kind, *inputs, axis=-1, epsilon=norm.epsilon, stash_type=1)

    def add_and_norm(self, state: str, update: str, norm: Norm) -> tuple[str, str]:
        # After the last attention the rows are 2-D and may be none, which the fused form refuses.
        if norm.centred or norm in (self.network.layers[-1].mlp_norm, self.network.final_norm):
            return super().add_and_norm(state, update, norm)
        normed, total = self.graph.fresh(2)
        self.graph.node(
            "SkipSimplifiedLayerNormalization",
            [state, update, self.graph.weight(f"{norm.name}.weight")],
            [normed, "", "", total],
            epsilon=norm.epsilon,
        )
        return total, normed

    def gelu(self, x: str) -> str:
        return self.graph.op("FastGelu", x)

    def recur(self, x: str, recurrence: Recurrence, index: int) -> str:
        return recur(self.graph, x, recurrence, index)

    def consult(self, x: str, experts: Experts) -> str:
        return consult(self.graph, x, experts)

    def attend(self, qkv: str, attention: Attention, index: int) -> str:
        graph = self.graph
        heads = self.network.heads
        width, key_width, _ = heads.widths
        inputs = [qkv, "", ""]
        if attention.gated:
            paired, key, value = graph.split(qkv, (2 * width, key_width, key_width), axis=2)
            by_head = graph.reshape(paired, 0, -1, 2 * heads.size)
            halves = graph.split(by_head, (heads.size, heads.size), axis=2)
            query, gate = (graph.reshape(half, 0, -1, width) for half in halves)
            inputs = [query, key, value]
        elif attention.query_norm:
            inputs = graph.split(qkv, heads.widths, axis=2)
        if attention.query_norm and attention.key_norm:
            inputs[0] = self._norm_heads(inputs[0], attention.query_norm, width)
            inputs[1] = self._norm_heads(inputs[1], attention.key_norm, key_width)
        past, present = zip(self.cache("key", index), self.cache("value", index), strict=True)
        inputs += [
            *past,
            graph.input("last_positions", TensorProto.INT32, self.batch),
            graph.input("total_length", TensorProto.INT32, 1),
        ]
        if attention.rotary:
            inputs += map(graph.weight, self.layout.rotary_tables[attention.rotary])
        attended = graph.fresh(1)
        graph.node(
            "GroupQueryAttention",
            inputs,
            [*attended, *present],
            num_heads=heads.n_query,
            kv_num_heads=heads.n_kv,
            do_rotary=int(bool(attention.rotary)),
            rotary_interleaved=0,
            local_window_size=attention.window or -1,
            scale=self.network.score_scale,
            softcap=0.0,
            smooth_softmax=0,
        )
        if attention.gated:
            return graph.op("Mul", attended[0], graph.op("Sigmoid", gate))
        return attended[0]

    def _norm_heads(self, x: str, norm: Norm, width: int) -> str:
        by_head = self.graph.reshape(x, 0, -1, norm.size)
        return self.graph.reshape(self.norm(by_head, norm), 0, -1, width)
