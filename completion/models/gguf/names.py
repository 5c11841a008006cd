"""What the names of GGUF files say."""

import re

PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$", re.IGNORECASE)
QUANT = re.compile(
    r"(?<![a-z0-9])(?:[it]?q\d(?:_[a-z0-9]{1,3})*|bf16|fp?16|fp?32|mxfp4)(?![a-z0-9])",
    re.IGNORECASE,
)


def is_model(file_name: str) -> bool:
    """Whether a file is a GGUF model, and not a later part of one or a vision projector."""
    part = PART.search(file_name)
    is_first = not part or int(part[1]) == 1
    return file_name.lower().endswith(".gguf") and is_first and "mmproj" not in file_name.lower()


def stem(file_name: str) -> str:
    return re.sub(r"(?i)\.gguf$", "", PART.sub("", file_name))


def quant_of(file_name: str) -> str:
    """The quantisation in a file's name, such as Q4_K_M. Empty if there is none."""
    return str(["", *QUANT.findall(file_name)][-1]).upper()


def with_quant(file_names: list[str], quant: str) -> list[str]:
    """The models among these that `OWNER/REPO:QUANT` could mean, the plainest name first."""
    wanted = re.compile(rf"(?i)(^|[-./_]){re.escape(quant)}($|[-./])")
    found = [name for name in file_names if is_model(name) and wanted.search(stem(name))]
    return sorted(found, key=lambda name: (len(name), name))
