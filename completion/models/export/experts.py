"""A mixture of experts as one node, which computes only the experts that each token chose."""

import numpy as np

from completion.models.architectures.network import Experts, Matrix
from completion.models.export.matrices import project
from completion.models.export.writer import Writer


def consult(graph: Writer, x: str, experts: Experts) -> str:
    layout = graph.layout
    scores = graph.reshape(project(graph, x, experts.router), -1, experts.count)
    settings = {
        "k": experts.n_chosen,
        "normalize_routing_weights": 1,
        "use_sparse_mixer": 0,
        # Plain SwiGLU, on alternating rows of gate and up. The limit is the highest that fp16 has.
        "activation_type": "swiglu",
        "activation_alpha": 1.0,
        "activation_beta": 0.0,
        "swiglu_limit": float(np.finfo(np.float16).max),
        "swiglu_fusion": 1,
    }

    def by_expert(matrix: Matrix, part: str) -> str:
        name = f"{matrix.name}.{part}"
        n_rows, *row = layout.tensors[name].shape
        return graph.weight(name, (experts.count, n_rows // experts.count, int(np.prod(row))))

    up = by_expert(experts.up, "weight")
    down = by_expert(experts.down, "weight")
    if not (bits := layout.bits(experts.up)):
        return graph.op("MoE", x, scores, up, "", down, **settings)
    return graph.op(
        "QMoE",
        *(x, scores, up, by_expert(experts.up, "scales"), ""),
        *(down, by_expert(experts.down, "scales")),
        quant_type="int",
        expert_weight_bits=bits,
        block_size=layout.block(experts.up),
        # CUDA would otherwise take the codes to be in its own order already.
        weights_prepacked=0,
        accuracy_level=4 if layout.variant.int8_compute else 0,
        **settings,
    )
