"""What Midline needs from git, read from its files so that git need not be installed."""

import os
import re
from pathlib import Path

from indexers.files.text import UnreadableFile, read_text

_PROJECT_FILES = (
    ".hg", ".svn", ".midlineignore", "pyproject.toml", "setup.py", "package.json", "go.mod",
    "Cargo.toml", "pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle",
    "build.gradle.kts", "CMakeLists.txt", "composer.json", "Gemfile", "global.json",
)  # fmt: skip
_REMOTE_SECTION = re.compile(r"^[ \t]*\[remote [^\]]*\]((?:\n(?![ \t]*\[).*)*)", re.MULTILINE)
_URL_SETTING = re.compile(r"^[ \t]*(?:push)?url[ \t]*=[ \t]*\"?([^\s\"]+)", re.MULTILINE)
_EXCLUDES_SETTING = re.compile(
    r'^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"\n#;]*[^"\s#;])', re.I | re.M
)
_REMOTE_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]*(.*)", re.DOTALL)


def find_root(file: Path) -> Path:
    """The git work tree or project folder that holds a file, or else the file's folder."""
    return find_project(file) or _folder_of(file)


def find_project(file: Path) -> Path | None:
    start = _folder_of(file)
    folders = [folder for folder in (start, *start.parents) if not is_too_wide(folder)]
    for markers in ((".git",), _PROJECT_FILES):
        for folder in folders:
            if any(os.path.lexists(folder / marker) for marker in markers):
                return folder
    return None


def is_too_wide(folder: Path) -> bool:
    """A root, the home folder or one above it is no project, even under version control."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (never raises)
    return folder == folder.parent or home.is_relative_to(folder)


def _folder_of(file: Path) -> Path:
    file = Path(os.path.realpath(file))
    return file if os.path.isdir(file) else file.parent  # noqa: PTH112 (never raises)


def git_folder(work_tree: Path) -> Path | None:
    """The folder that holds a work tree's configuration, which its sibling worktrees share."""
    folder = _private_git_folder(work_tree)
    if folder is None:
        return None
    return Path(os.path.realpath(folder / read_if_present(folder / "commondir").strip()))


def is_linked_worktree(folder: Path) -> bool:
    """Both worktrees and submodules have a `.git` file, but only a worktree has a commondir."""
    private = _private_git_folder(folder)
    return private is not None and os.path.lexists(private / "commondir")


def worktree_inside(root: Path, file: Path) -> Path | None:
    """The linked worktree below `root` that holds a file, if there is one."""
    between = [up for up in file.parents if up != root and up.is_relative_to(root)]
    return next(filter(is_linked_worktree, between), None)


def enclosing_work_tree(folder: Path) -> Path | None:
    return next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)


def remotes_of(folder: Path) -> set[str]:
    work_tree = enclosing_work_tree(folder)
    shared = git_folder(work_tree) if work_tree else None
    config = read_if_present(shared / "config") if shared else ""
    sections = _REMOTE_SECTION.findall(config)
    return {normalise_remote(url) for lines in sections for url in _URL_SETTING.findall(lines)}


def normalise_remote(url: str) -> str:
    """`host/owner/name`, whatever the protocol, user, port, case or `.git` ending."""
    bare = _REMOTE_URL.sub(r"\1/\2", url.strip().replace("\\", "/").lower(), count=1)
    return bare.strip("/").removesuffix(".git")


def global_ignore_file() -> Path:
    user = Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or user / ".config") / "git"
    config = read_if_present(settings / "config") + "\n" + read_if_present(user / ".gitconfig")
    named = _EXCLUDES_SETTING.findall(config)
    return Path(os.path.expanduser(named[-1])) if named else settings / "ignore"  # noqa: PTH111


def read_if_present(path: Path) -> str:
    try:
        return read_text(path)
    except UnreadableFile:
        return ""


def _private_git_folder(work_tree: Path) -> Path | None:
    marker = work_tree / ".git"
    pointer = read_if_present(marker)
    if pointer.startswith("gitdir:"):
        return work_tree / pointer.removeprefix("gitdir:").strip()
    return marker if os.path.lexists(marker) else None
