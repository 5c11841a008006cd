"""GPTBigCode (StarCoder): learned positions and one key/value head."""

from completion.models.architectures.network import (
    Attention,
    Config,
    Heads,
    Layer,
    Matrix,
    Mlp,
    Network,
    Norm,
    size_of,
)


def describe(config: Config) -> Network:
    if not config.get("multi_query", True) or not config.get("scale_attn_weights", True):
        raise ValueError("only scaled multi-query attention is supported")
    activation = config.get("activation_function", "gelu_pytorch_tanh")
    if activation not in ("gelu_pytorch_tanh", "gelu_new", "gelu_fast"):
        raise ValueError(f"the activation {activation!r} is not supported")
    hidden = size_of(config, "n_embd")
    n_layers = size_of(config, "n_layer")
    inner = size_of(config, "n_inner", 4 * hidden)
    n_heads = size_of(config, "n_head")
    heads = Heads(n_heads, 1, hidden // n_heads)

    def norm(name: str) -> Norm:
        return Norm(name, hidden, float(config.get("layer_norm_epsilon", 1e-5)), centred=True)

    def layer(index: int) -> Layer:
        at = f"transformer.h.{index}"
        depth = index / n_layers
        qkv = Matrix("qkv", (f"{at}.attn.c_attn",), sum(heads.widths), hidden, True, depth)
        up = Matrix("up", (f"{at}.mlp.c_fc",), inner, hidden, True, depth)
        down = Matrix("down", (f"{at}.mlp.c_proj",), hidden, inner, True, depth)
        return Layer(
            mixer_norm=norm(f"{at}.ln_1"),
            mixer=Attention(qkv),
            output=Matrix("output", (f"{at}.attn.c_proj",), hidden, hidden, True, depth),
            mlp_norm=norm(f"{at}.ln_2"),
            mlp=Mlp(None, up, down, "gelu"),
        )

    n_tokens = size_of(config, "vocab_size")
    n_positions = size_of(config, "n_positions")
    embedding = Matrix("embedding", ("transformer.wte",), n_tokens, hidden)
    own_head = Matrix("head", ("lm_head",), n_tokens, hidden)
    return Network(
        embedding=embedding,
        layers=tuple(layer(index) for index in range(n_layers)),
        final_norm=norm("transformer.ln_f"),
        head=embedding if config.get("tie_word_embeddings", True) else own_head,
        heads=heads,
        max_positions=n_positions,
        positions=Matrix("positions", ("transformer.wpe",), n_positions, hidden),
    )
