"""A git repository that `--repo` names by its URL, and where Midline keeps its clone."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote_to_bytes

from completion.base.home import home

_URL = re.compile(r"(?P<scheme>https?|ssh|git|file)://(?:(?P<login>[^/]*)@)?(?P<place>.+)", re.I)
# Its password would be taken for a part of the path, and be shown.
_UNESCAPED_LOGIN = re.compile(r"https?://[^/#@:\[]*:(?!\d+/)[^/#@]*[/#].*@", re.I)
# As in git@example.com:team/shop.git.
_SCP_LIKE = re.compile(r"\w[\w.-]*@\w[\w.-]*:.+")
_BRANCH = re.compile(r"[^\s~^:?*\[\\+-][^\s~^:?*\[\\]*")
# One item of MIDLINE_REPO. A URL's own colons do not end it.
_LISTED = re.compile(rf"(?:\w+://[^/]*|\w[\w.-]*@\w[\w.-]*:)?[^{os.pathsep}]+")


@dataclass(frozen=True, slots=True)
class Remote:
    # Without any password, so it is safe to show.
    url: str
    # Empty for the remote's default.
    branch: str = ""
    # As it was given.
    url_with_login: str = field(default="", repr=False, compare=False)

    @property
    def label(self) -> str:
        return self.url + (f"#{self.branch}" if self.branch else "")

    @property
    def as_given(self) -> str:
        return self.url_with_login + (f"#{self.branch}" if self.branch else "")

    @property
    def authorization(self) -> str:
        """The value of the HTTP header that stands for the URL's login, if it has one."""
        found = _URL.fullmatch(self.url_with_login)
        if not (found and found["login"] and found["scheme"].lower().startswith("http")):
            return ""
        user, _, password = found["login"].partition(":")
        login = unquote_to_bytes(user) + b":" + unquote_to_bytes(password)
        return f"Basic {base64.b64encode(login).decode()}"

    @property
    def folder(self) -> Path:
        """Its own name is the repository's, which prompts show and clients' paths contain."""
        address = self.url.rstrip("/").removesuffix(".git")
        digest = hashlib.sha256(f"{address}#{self.branch}".encode(errors="replace")).hexdigest()
        name = re.sub(r"[^\w.-]", "_", re.split("[/:]", address)[-1]).strip(".")[:80]
        return home().resolve() / "clones" / digest[:12] / (name or "repository")


def remote_from(text: str) -> Remote | None:
    """Reads `URL` or `URL#BRANCH`. None if the text is not a git URL."""
    given, _, branch = text.partition("#")
    url = given
    if _UNESCAPED_LOGIN.match(text):
        raise ValueError("a git URL whose password has %2F for a slash and %23 for a #")
    if found := _URL.fullmatch(given):
        # Over HTTP, a token may stand in place of the user's name.
        is_ssh = found["scheme"].lower() == "ssh"
        user = (found["login"] or "").partition(":")[0] if is_ssh else ""
        url = f"{found['scheme']}://{user and user + '@'}{found['place']}"
    elif not _SCP_LIKE.fullmatch(given):
        return None
    if not text.isprintable() or (branch and not _BRANCH.fullmatch(branch)):
        raise ValueError("a git URL, with an optional #BRANCH")
    return Remote(url, branch, given)


def folder_of(repo: Path | Remote) -> Path:
    return repo.folder if isinstance(repo, Remote) else repo


def label_of(repo: Path | Remote) -> str:
    return repo.label if isinstance(repo, Remote) else str(repo)


def split_repos(text: str) -> list[str]:
    """Splits folders and URLs that are joined as in `PATH`."""
    return _LISTED.findall(text)


def without_logins(text: str) -> str:
    return re.sub(r"//\S*@", "//(hidden)@", text)
