"""Source jars that Maven or Gradle have downloaded for the dependencies that a build names."""

import posixpath
import re
import zipfile
from functools import cached_property, lru_cache
from pathlib import Path

from indexers.dependencies.source import Finder, LibraryFile, user_folder
from indexers.files.git import read_if_present

_NAME = r"(\w[\w.-]*)"
_IN_POM = re.compile(
    rf"<groupId>{_NAME}</groupId>\s*<artifactId>{_NAME}</artifactId>(?:\s*<version>{_NAME}<)?"
)
_IN_GRADLE = re.compile(rf"[\"']{_NAME}:{_NAME}(?::{_NAME})?")
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "gradle/libs.versions.toml")
_MAX_JARS = 200


class JarFinder(Finder):
    label = "sources"

    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        return [
            LibraryFile(jar, name)
            for jar, packages in self._packages_by_jar.items()
            for name in packages.get(module, ())
        ]

    def neighbours(self, source: LibraryFile) -> list[LibraryFile]:
        return self.find(posixpath.dirname(source.name), source)

    @cached_property
    def _packages_by_jar(self) -> dict[Path, dict[str, list[str]]]:
        found = {}
        for jar in self._jars():
            with self.skipping_unreadable(jar):
                found[jar] = _packages(jar, jar.stat().st_mtime_ns)
        return found

    def _jars(self) -> list[Path]:
        named = []
        for folder in self.folders_upwards():
            named += _IN_POM.findall(read_if_present(folder / "pom.xml"))
            for name in _GRADLE_FILES:
                named += _IN_GRADLE.findall(read_if_present(folder / name))
        jars = []
        for group, artifact, version in list(dict.fromkeys(named))[:_MAX_JARS]:
            # A version that the build takes from elsewhere is taken to be the last one here.
            jar = f"{artifact}-{version or '*'}-sources.jar"
            maven = user_folder().joinpath(".m2", "repository", *group.split("."), artifact)
            gradle = user_folder() / ".gradle/caches/modules-2/files-2.1" / group / artifact
            jars += sorted([*maven.glob(f"*/{jar}"), *gradle.glob(f"*/*/{jar}")])[-1:]
        return jars


@lru_cache(maxsize=_MAX_JARS)
def _packages(jar: Path, modified: int) -> dict[str, list[str]]:
    """The source files of each package. `modified` makes the cache miss for a replaced jar."""
    packages: dict[str, list[str]] = {}
    with zipfile.ZipFile(jar) as archive:
        for name in archive.namelist():
            if name.endswith((".java", ".kt")):
                packages.setdefault(posixpath.dirname(name), []).append(name)
    return packages
