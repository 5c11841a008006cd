"""The nodes that read a matrix, quantised or not, or a mixture of experts."""

import numpy as np

from completion.models.architectures.network import Experts, Matrix
from completion.models.export.writer import GraphWriter
from completion.models.weights.rotation import TOP_LEVEL, hadamard


def embed(graph: GraphWriter, tokens: str) -> str:
    table = graph.layout.network.embedding
    weight = f"{table.name}.weight"
    block = graph.layout.block(table)
    if bits := graph.layout.bits(table):
        # Its own view, so that the CPU can unmap a tied head once it has repacked it.
        codes = graph.weight(weight, (table.n_out, table.n_in * bits // 8))
        scales = graph.weight(f"{table.name}.scales", (table.n_out, table.n_in // block))
        # Without these, ONNX Runtime 1.26 takes 0 on CUDA, and not the middle level.
        zero_points = graph.weight(f"{table.name}.zero_points")
        state = graph.op(
            "GatherBlockQuantized",
            codes,
            tokens,
            scales,
            zero_points,
            bits=bits,
            block_size=block,
            gather_axis=0,
            quantize_axis=1,
        )
        if graph.layout.forms[table.name].has_offsets:
            offsets = graph.weight(f"{table.name}.offsets", (table.n_out, table.n_in // block, 1))
            by_block = graph.reshape(state, 0, 0, table.n_in // block, block)
            state = graph.op("Add", by_block, graph.rows(offsets, tokens))
            state = graph.reshape(state, 0, 0, table.n_in)
    elif graph.layout.shares_table:
        state = graph.rows(graph.weight(weight), tokens)
    else:
        state = graph.rows(graph.weight(weight, (table.n_out, table.n_in)), tokens)
    return state


def project(graph: GraphWriter, x: str, matrix: Matrix) -> str:
    weight = graph.weight(f"{matrix.name}.weight")
    if graph.layout.is_rotated(matrix):
        x = _rotated_product(graph, x, matrix)
    elif bits := graph.layout.bits(matrix):
        # No zero points: every provider takes the middle level, and some quick kernels
        # (Arm's KleidiAI, CUDA's fpA_intB) are only for nodes that have none.
        product = graph.op(
            "MatMulNBits",
            x,
            weight,
            graph.weight(f"{matrix.name}.scales"),
            K=matrix.n_in,
            N=matrix.n_out,
            bits=bits,
            block_size=graph.layout.block(matrix),
            accuracy_level=4 if graph.layout.variant.int8_compute else 0,
        )
        has_offsets = graph.layout.forms[matrix.name].has_offsets
        x = (
            graph.op("Add", product, _share_of_offsets(graph, x, matrix))
            if has_offsets
            else product
        )
    elif graph.layout.transposed(matrix):
        x = graph.op("MatMul", x, weight)
    else:
        x = graph.op("Gemm", x, weight, alpha=1.0, beta=1.0, transA=0, transB=1)
    # A separate Add: MIGraphX drops MatMulNBits' own bias input.
    return graph.op("Add", x, graph.weight(f"{matrix.name}.bias")) if matrix.bias else x


def _rotated_product(graph: GraphWriter, x: str, matrix: Matrix) -> str:
    """Balances and rotates the input as the weights were, and rounds it to 8 bits.

    Each token has its own scale, so its result does not depend on what shares its pass.
    """
    size = graph.layout.block(matrix)
    rows = _leading_dimensions(graph, matrix)
    x = graph.op("Mul", x, graph.weight(f"{matrix.name}.balance"))
    x = graph.reshape(x, *rows, matrix.n_in // size, size)
    x = graph.op("MatMul", x, graph.array(f"hadamard{size}", hadamard(size)))
    x = graph.reshape(x, *rows, matrix.n_in)
    peaks = graph.op("ReduceMax", graph.op("Abs", x), axes=[-1], keepdims=1)
    step = graph.constant(1 / TOP_LEVEL, np.float32)
    zero = graph.constant(TOP_LEVEL + 1, np.uint8)
    # A row of zeros gives NaN here, and some level for it, which its peak then makes zero again.
    levels = graph.op("QuantizeLinear", graph.op("Div", x, peaks), step, zero)
    weight = graph.weight(f"{matrix.name}.weight")
    # Of two constants, so the runtime works it out once.
    scales = graph.op("Mul", graph.weight(f"{matrix.name}.scales"), step)
    return graph.op("MatMulIntegerToFloat", levels, weight, peaks, scales, zero)


def _leading_dimensions(graph: GraphWriter, matrix: Matrix) -> tuple[int, ...]:
    """For a Reshape that keeps all dimensions of the matrix's input but the last."""
    network = graph.layout.network
    last = network.layers[-1]
    # After the last mixer, only the wanted rows go on, with no dimension for the batch.
    is_flat = matrix == network.head or (
        matrix in last.parts() and matrix not in last.mixer.parts()
    )
    return (0,) if is_flat else (0, 0)


def _share_of_offsets(graph: GraphWriter, x: str, matrix: Matrix) -> str:
    """A block's offset is added to each of its weights, so it multiplies the sum of their inputs.

    MatMulNBits' own zero points in floats would do, but are slow or refused on every provider.
    """
    layout = graph.layout
    block = layout.block(matrix)
    rows = _leading_dimensions(graph, matrix)
    by_block = graph.reshape(x, *rows, matrix.n_in // block, block)
    # MatMul, as CUDA's ReduceSum may need cuDNN.
    sums = graph.op("MatMul", by_block, graph.constant([[1]] * block, layout.floats))
    sums = graph.reshape(sums, *rows, matrix.n_in // block)
    offsets = graph.weight(f"{matrix.name}.offsets")
    if layout.offsets_transposed(matrix):
        return graph.op("MatMul", sums, offsets)
    return graph.op("Gemm", sums, offsets, alpha=1.0, beta=1.0, transA=0, transB=1)


def consult(graph: GraphWriter, x: str, experts: Experts) -> str:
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
        x,
        scores,
        up,
        by_expert(experts.up, "scales"),
        "",
        down,
        by_expert(experts.down, "scales"),
        quant_type="int",
        expert_weight_bits=bits,
        block_size=layout.block(experts.up),
        # CUDA would otherwise take the codes to be in its own order already.
        weights_prepacked=0,
        accuracy_level=4 if layout.variant.int8_compute else 0,
        **settings,
    )
