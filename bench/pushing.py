"""A repository of real code that somebody keeps pushing to."""

import shutil
import subprocess
import time
from pathlib import Path

import completion
from bench.served import Served


class Origin:
    def __init__(self, folder: Path) -> None:
        ignored = shutil.ignore_patterns("__pycache__")
        self._folder = shutil.copytree(Path(completion.__file__).parent, folder, ignore=ignored)
        self._files = sorted(self._folder.rglob("*.py"))
        self.url = folder.as_uri()
        self.n_pushes = 0
        self._git("init", "--quiet")
        self.push()

    @property
    def mark(self) -> str:
        """A word that only the latest commit has."""
        return f"version_{self.n_pushes}_"

    @property
    def marked_file(self) -> str:
        """Its name is new at each push, so that a prompt can quote it only once it is indexed."""
        return f"rates_{self.n_pushes}.py"

    def is_in_context(self, server: Served) -> bool:
        code = f"# {time.time()}\nfrom {Path(self.marked_file).stem} import tariff\nprice = tariff("
        reply = server.http.post("/v1/explain", json={"prefix": code, "filepath": "shop/main.py"})
        return self.mark in reply.text

    def push(self) -> None:
        """Changes five files, and puts a new module in the place of the last push's."""
        (self._folder / self.marked_file).unlink(missing_ok=True)
        self.n_pushes += 1
        for index in range(5 * self.n_pushes, 5 * self.n_pushes + 5):
            with self._files[index % len(self._files)].open("a") as file:
                file.write(f"\nCHANGE_{self.n_pushes} = True\n")
        (self._folder / self.marked_file).write_text(f"def tariff({self.mark}): ...\n")
        self._git("add", "--all")
        self._git("commit", "--quiet", "--no-verify", "--message", "Change")

    def _git(self, *arguments: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self._folder, check=True)
