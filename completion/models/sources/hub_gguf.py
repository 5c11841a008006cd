"""GGUF models on the hub, named `OWNER/REPO:QUANT`."""

from pathlib import Path, PurePosixPath

from completion.base.background import Progress
from completion.base.units import MIB
from completion.models.gguf import folder, names
from completion.models.gguf.header import CutShort, Header, parse_header, read_whole
from completion.models.gguf.model import model_of
from completion.models.sources import download, hub

# For a repository that is named alone, in this order.
_USUAL = ("Q4_K_M", "Q8_0")
_FIRST_BYTES = 2 * MIB


def with_config(name: str) -> Path:
    """Returns the model's cached folder with its config. Only headers are fetched, once."""
    if download.is_downloaded(name):
        return folder.with_config(min(download.files_of(name)))
    target = folder.folder_for(name)
    if not (target / "config.json").exists():
        parts = {Path(each.repo, each.name): each for each in _parts(name)}
        header = read_whole(next(iter(parts)), lambda path: _header(name, parts.get(path)))
        folder.write_config(target, model_of(header))
    return target


def fetched(name: str, progress: Progress) -> Path:
    if not download.is_downloaded(name):
        download.download_files(name, _parts(name), progress)
    return min(download.files_of(name))


def _parts(name: str) -> list[hub.RemoteFile]:
    repo, _, quant = name.partition(":")
    listed = hub.list_files(repo)
    models = [each for each in listed if names.is_model(each)]
    wanted = [quant] if quant else _USUAL
    found = [each for one in wanted for each in names.with_quant(models, one)]
    if not quant and len(models) == 1:
        found = models
    if not found:
        quants = sorted({names.quant_of(each) or PurePosixPath(each).stem for each in models})
        fix = f"It has {', '.join(quants)}: name one, as in {repo}:{quants[0]}." if quants else ""
        raise hub.Refused(
            f"{repo} has no {' or '.join(wanted)} GGUF file. "
            + (fix or "Leave out the part from the colon, or name a GGUF repository.")
        )
    stem = names.stem(found[0])
    parts: list[hub.RemoteFile] = []
    for each in sorted(each for each in listed if names.PART.search(each) or each == found[0]):
        if each == found[0] or (names.PART.search(found[0]) and names.stem(each) == stem):
            remote = hub.look_up(repo, each, parts[0].commit if parts else "main")
            if not remote:
                raise hub.Unreachable(repo, f"the hub lists {each} but does not serve it")
            parts.append(remote)
    return parts


def _header(name: str, remote: hub.RemoteFile | None) -> Header:
    if not remote:
        raise hub.Refused(f"{name} lacks a part of its split file. Name another quantisation.")
    start = b""
    while True:
        wanted = max(_FIRST_BYTES, 2 * len(start))
        start += hub.read_range(remote, len(start), wanted)
        try:
            return parse_header(start, Path(remote.repo, remote.name), remote.size or 1 << 62)
        except CutShort:
            if len(start) < wanted or len(start) == remote.size:
                raise
