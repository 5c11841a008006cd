"""Everything in this package that differs between operating systems."""

import contextlib
import os
import stat
import subprocess
import sys

HAS_INOTIFY = sys.platform == "linux"

if sys.platform == "win32":
    BACKGROUND_FLAGS = subprocess.IDLE_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW

    def lower_priority() -> None:
        """Windows has already done so, given BACKGROUND_FLAGS."""

    def is_link(status: os.stat_result) -> bool:
        return stat.S_ISLNK(status.st_mode) or (
            status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        )

else:
    BACKGROUND_FLAGS = 0

    def lower_priority() -> None:
        with contextlib.suppress(OSError):
            os.nice(19)

    def is_link(status: os.stat_result) -> bool:
        return stat.S_ISLNK(status.st_mode)
