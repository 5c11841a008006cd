"""Fetching single files from the Hugging Face hub.

`hf_hub_download` neither resumes after a restart nor verifies checksums, so the transfer is done
here, through that library's session: its token, endpoint, proxy and certificates all apply.
"""

import errno
import hashlib
import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import huggingface_hub as hf
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from completion.base.background import Progress
from completion.base.errors import MidlineError
from completion.models.files import file_digest

_TIMEOUT = 15
_STALL_TIMEOUT = 120
_FRUITLESS_TRIES = 4


class Refused(MidlineError):
    """The hub answered, but will not serve this model."""


class Unreachable(MidlineError):
    def __init__(self, repo: str, cause: object) -> None:
        super().__init__(
            f"Cannot download {repo}: {cause}. Check the network and any proxy, then run the "
            "command again to resume. With no network, copy the model here and name its path."
        )


@dataclass(frozen=True, slots=True)
class RemoteFile:
    repo: str
    name: str
    commit: str
    size: int | None
    etag: str


def look_up(repo: str, name: str, revision: str) -> RemoteFile | None:
    """Asks the hub about one file. None if the repository does not have it."""
    with _asking(repo):
        try:
            about = hf.get_hf_file_metadata(
                hf.hf_hub_url(repo, name, revision=revision), timeout=_TIMEOUT
            )
        except HfHubHTTPError as error:
            if error.response.status_code == 404:
                return None
            raise
    return RemoteFile(repo, name, about.commit_hash or revision, about.size, about.etag or "")


def list_files(repo: str) -> list[str]:
    with _asking(repo):
        about = hf.HfApi().model_info(repo, timeout=_TIMEOUT)
    return [each.rfilename for each in about.siblings or []]


def read_range(remote: RemoteFile, start: int, stop: int) -> bytes:
    """Downloads a range of a file's bytes, or fewer if the file ends first."""
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    headers["Range"] = f"bytes={start}-{stop - 1}"
    url = hf.hf_hub_url(remote.repo, remote.name, revision=remote.commit)
    with (
        _asking(remote.repo),
        hf.get_session().stream("GET", url, headers=headers, timeout=_STALL_TIMEOUT) as response,
    ):
        hf.hf_raise_for_status(response)
        # A mirror may ignore the range and send the file from its beginning.
        first = start if response.status_code == 206 else 0
        received = bytearray()
        for chunk in response.iter_bytes():
            received += chunk
            if first + len(received) >= stop:
                break
    return bytes(received[start - first : stop - first])


@contextmanager
def _asking(repo: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        raise _explained(repo, error) from error
    except OfflineModeIsEnabled as error:
        raise Unreachable(repo, "HF_HUB_OFFLINE is set") from error
    except (httpx2.HTTPError, OSError, json.JSONDecodeError) as error:
        raise Unreachable(repo, f"the hub did not answer ({error})") from error


def _explained(repo: str, error: HfHubHTTPError) -> MidlineError:
    status = error.response.status_code
    if isinstance(error, GatedRepoError):
        return Refused(
            f"{repo} is gated. Accept its licence at https://huggingface.co/{repo}, "
            "then set HF_TOKEN to a token of that account."
        )
    if status in (401, 403, 404):
        return Refused(
            f"The hub refused {repo} (HTTP {status}). Check the spelling; a private or gated "
            "model needs HF_TOKEN, and a mirror may not carry it. `midline models` lists others."
        )
    return Unreachable(repo, f"the hub answered HTTP {status}")


def fetch(remote: RemoteFile, target: Path, progress: Progress) -> None:
    """Downloads a file, which gets its name only once it is whole and verified."""
    if _adopt_from_hub_cache(remote, target):
        return
    version = hashlib.sha256(remote.etag.encode()).hexdigest()[:12]
    partial = target.with_name(f".{target.name}.{version}.partial")
    partial.touch()
    try:
        if shutil.disk_usage(target.parent).free < (remote.size or 0) - partial.stat().st_size:
            raise OSError(errno.ENOSPC, "no room for the download")
        _transfer_with_retries(remote, partial, progress)
    except OSError:
        partial.unlink()
        raise
    if not matches(remote, partial):
        partial.unlink()
        raise MidlineError(
            f"{remote.name} of {remote.repo} arrived corrupt: its checksum is wrong, so it was "
            "thrown away. Run the command again; if it recurs, a proxy or mirror is altering it."
        )
    partial.replace(target)


def _adopt_from_hub_cache(remote: RemoteFile, target: Path) -> bool:
    """Links to a copy that another program already downloaded."""
    cached = hf.try_to_load_from_cache(remote.repo, remote.name, revision=remote.commit)
    try:
        if isinstance(cached, str) and matches(remote, Path(cached)):
            target.hardlink_to(Path(cached).resolve())
            return True
    except OSError:
        pass  # On another file system, for one.
    return False


def _transfer_with_retries(remote: RemoteFile, partial: Path, progress: Progress) -> None:
    n_fruitless = 0
    furthest = partial.stat().st_size
    while partial.stat().st_size != remote.size:
        try:
            _transfer(remote, partial, progress)
            return
        except httpx2.HTTPError as error:
            if isinstance(error, HfHubHTTPError) and error.response.status_code < 429:
                partial.unlink()
                raise _explained(remote.repo, error) from error
            n_fruitless = 0 if partial.stat().st_size > furthest else n_fruitless + 1
            furthest = max(furthest, partial.stat().st_size)
            if n_fruitless >= _FRUITLESS_TRIES:
                raise Unreachable(remote.repo, f"the transfer kept breaking ({error})") from error
            time.sleep(0.5 * n_fruitless)


def _transfer(remote: RemoteFile, partial: Path, progress: Progress) -> None:
    done = partial.stat().st_size
    label = f"Downloading {remote.repo} {remote.name}"
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if done:
        headers["Range"] = f"bytes={done}-"
    url = hf.hf_hub_url(remote.repo, remote.name, revision=remote.commit)
    with hf.get_session().stream("GET", url, headers=headers, timeout=_STALL_TIMEOUT) as response:
        hf.hf_raise_for_status(response)
        done = done if response.status_code == 206 else 0
        with partial.open("ab" if done else "wb") as file:
            for chunk in response.iter_bytes():
                done += file.write(chunk)
                progress(label, done, remote.size or done)


def matches(remote: RemoteFile, path: Path) -> bool:
    if remote.size is not None and path.stat().st_size != remote.size:
        return False
    if re.fullmatch("[0-9a-f]{64}", remote.etag):
        return file_digest(path) == remote.etag
    if re.fullmatch("[0-9a-f]{40}", remote.etag):  # Small files go by their git object id.
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == remote.etag
    return True
