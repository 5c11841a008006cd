"""Models known by a short name, and what `auto` picks."""

from dataclasses import dataclass

from completion.base.roles import Role


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    name: str
    repo: str
    role: Role
    billions: float
    licence: str = "Apache-2.0"
    gated: bool = False
    # Some devices lack the operators for these.
    has_experts: bool = False
    is_hybrid: bool = False

    @property
    def is_gguf(self) -> bool:
        """Whether `repo` names a Q8_0 file, and not 16-bit weights."""
        return ":" in self.repo

    @property
    def download_bytes(self) -> float:
        return 1e9 * self.billions * (1.0625 if self.is_gguf else 2)


def _qwen_coder(size: str, billions: float, licence: str = "Apache-2.0") -> list[CatalogueEntry]:
    base = f"Qwen2.5-Coder-{size}"
    instruct = f"Qwen2.5-Coder-{size}-Instruct"
    return [
        CatalogueEntry(base, f"Qwen/{base}", Role.COMPLETION, billions, licence),
        CatalogueEntry(instruct, f"Qwen/{instruct}", Role.CHAT, billions, licence),
    ]


def _base_and_chat(
    base: str, chat: str, billions: float, has_experts: bool = False, is_hybrid: bool = False
) -> list[CatalogueEntry]:
    """The entries for a base model and its chat twin, given their repositories."""
    repos = {Role.COMPLETION: base, Role.CHAT: chat}
    return [
        CatalogueEntry(
            repo.partition("/")[2],
            repo,
            role,
            billions,
            has_experts=has_experts,
            is_hybrid=is_hybrid,
        )
        for role, repo in repos.items()
    ]


_RAIL = "OpenRAIL-M"
_DEEPSEEK = "DeepSeek"
CATALOGUE = [
    *_qwen_coder("0.5B", 0.49),
    *_qwen_coder("1.5B", 1.54),
    *_qwen_coder("3B", 3.09, "Qwen Research (non-commercial)"),
    *_qwen_coder("7B", 7.62),
    *_qwen_coder("14B", 14.8),
    CatalogueEntry("Qwen2-1.5B-Instruct", "Qwen/Qwen2-1.5B-Instruct", Role.CHAT, 1.54),
    CatalogueEntry("Qwen3-0.6B", "Qwen/Qwen3-0.6B", Role.CHAT, 0.6),
    CatalogueEntry("Qwen3-1.7B", "Qwen/Qwen3-1.7B", Role.CHAT, 1.72),
    CatalogueEntry("Qwen3-4B", "Qwen/Qwen3-4B", Role.CHAT, 4.02),
    CatalogueEntry(
        "Qwen3-Coder-30B-A3B",
        "Qwen/Qwen3-Coder-30B-A3B-Instruct",
        Role.CHAT,
        30.5,
        has_experts=True,
    ),
    # Their sizes include a part for images, which is downloaded but not read.
    *_base_and_chat("Qwen/Qwen3.5-0.8B-Base", "Qwen/Qwen3.5-0.8B", 0.87, is_hybrid=True),
    *_base_and_chat("Qwen/Qwen3.5-2B-Base", "Qwen/Qwen3.5-2B", 2.27, is_hybrid=True),
    *_base_and_chat("Qwen/Qwen3.5-4B-Base", "Qwen/Qwen3.5-4B", 4.66, is_hybrid=True),
    *_base_and_chat(
        "ibm-granite/granite-4.0-h-1b-base", "ibm-granite/granite-4.0-h-1b", 1.47, is_hybrid=True
    ),
    CatalogueEntry("granite-4.1-3b-base", "ibm-granite/granite-4.1-3b-base", Role.COMPLETION, 3.4),
    CatalogueEntry(
        "Seed-Coder-8B-Base", "ByteDance-Seed/Seed-Coder-8B-Base", Role.COMPLETION, 8.25, "MIT"
    ),
    CatalogueEntry("CodeGemma-2B", "google/codegemma-2b", Role.COMPLETION, 2.51, "Gemma", True),
    CatalogueEntry("CodeGemma-7B", "google/codegemma-7b", Role.COMPLETION, 8.54, "Gemma", True),
    CatalogueEntry(
        "CodeGemma-7B-Instruct", "google/codegemma-7b-it", Role.CHAT, 8.54, "Gemma", True
    ),
    CatalogueEntry("StarCoder-1B", "bigcode/starcoderbase-1b", Role.COMPLETION, 1.14, _RAIL, True),
    CatalogueEntry("StarCoder-3B", "bigcode/starcoderbase-3b", Role.COMPLETION, 3.04, _RAIL, True),
    CatalogueEntry("StarCoder-7B", "bigcode/starcoderbase-7b", Role.COMPLETION, 7.33, _RAIL, True),
    CatalogueEntry("StarCoder2-3B", "bigcode/starcoder2-3b", Role.COMPLETION, 3.03, _RAIL),
    CatalogueEntry("StarCoder2-7B", "bigcode/starcoder2-7b", Role.COMPLETION, 7.17, _RAIL),
    CatalogueEntry(
        "DeepSeekCoder-1.3B",
        "deepseek-ai/deepseek-coder-1.3b-base",
        Role.COMPLETION,
        1.35,
        _DEEPSEEK,
    ),
    CatalogueEntry(
        "DeepSeekCoder-6.7B",
        "deepseek-ai/deepseek-coder-6.7b-base",
        Role.COMPLETION,
        6.74,
        _DEEPSEEK,
    ),
    CatalogueEntry("CodeLlama-7B", "codellama/CodeLlama-7b-hf", Role.COMPLETION, 6.74, "Llama 2"),
    CatalogueEntry("CodeLlama-13B", "codellama/CodeLlama-13b-hf", Role.COMPLETION, 13.0, "Llama 2"),
    CatalogueEntry("Mellum-4B", "JetBrains/Mellum-4b-base", Role.COMPLETION, 4.02),
    CatalogueEntry("Mellum-4B-sft-all", "JetBrains/Mellum-4b-sft-all", Role.COMPLETION, 4.02),
    CatalogueEntry("Mellum-4B-sft-python", "JetBrains/Mellum-4b-sft-python", Role.COMPLETION, 4.02),
    *_base_and_chat(
        "JetBrains/Mellum2-12B-A2.5B-Base",
        "JetBrains/Mellum2-12B-A2.5B-Instruct",
        12.1,
        has_experts=True,
    ),
    CatalogueEntry("Mistral-7B", "mistralai/Mistral-7B-Instruct-v0.3", Role.CHAT, 7.25),
    CatalogueEntry(
        "Llama-3.2-3B", "meta-llama/Llama-3.2-3B-Instruct", Role.CHAT, 3.21, "Llama 3.2", True
    ),
    CatalogueEntry(
        "Llama-3.1-8B", "meta-llama/Llama-3.1-8B-Instruct", Role.CHAT, 8.03, "Llama 3.1", True
    ),
    # These two are published only as GGUF.
    CatalogueEntry("Sweep-0.5B", "sweepai/sweep-next-edit-0.5B:Q8_0", Role.EDIT, 0.49),
    CatalogueEntry("Sweep-1.5B", "sweepai/sweep-next-edit-1.5B:Q8_0", Role.EDIT, 1.54),
    CatalogueEntry("Zeta-2", "zed-industries/zeta-2", Role.EDIT, 8.25),
    CatalogueEntry("Zeta-2.1", "zed-industries/zeta-2.1", Role.EDIT, 8.25),
    CatalogueEntry("SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M", Role.COMPLETION, 0.135),
    CatalogueEntry(
        "SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct", Role.CHAT, 0.135
    ),
]


def find(name: str) -> CatalogueEntry | None:
    """Looks a name up, ignoring letter case and Tabby's `TabbyML/` prefix."""
    wanted = name.lower().removeprefix("tabbyml/")
    return next((e for e in CATALOGUE if wanted in (e.name.lower(), e.repo.lower())), None)


def default_repos(role: Role, on_gpu: bool) -> list[str]:
    """The default models, best first. Later ones are for smaller or slower devices."""
    suffix = "-Instruct" if role == Role.CHAT else ""
    sizes = ["1.5B", "0.5B"] if on_gpu else ["0.5B"]
    return [f"Qwen/Qwen2.5-Coder-{size}{suffix}" for size in sizes]


def fallback_repo(role: Role) -> str:
    return "HuggingFaceTB/SmolLM2-135M" + ("-Instruct" if role == Role.CHAT else "")
