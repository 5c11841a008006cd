"""Everything in this package that differs between operating systems."""

import contextlib
import os
import stat
import subprocess
import sys
from pathlib import Path

HAS_INOTIFY = sys.platform == "linux"

if sys.platform == "win32":
    import psutil

    BACKGROUND_FLAGS = subprocess.IDLE_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW

    def lower_priority(pid: int) -> None:
        """Gives a process the lowest priority."""
        with contextlib.suppress(psutil.Error):
            psutil.Process(pid).nice(psutil.IDLE_PRIORITY_CLASS)

    def is_link(status: os.stat_result) -> bool:
        return stat.S_ISLNK(status.st_mode) or (
            status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        )

else:
    BACKGROUND_FLAGS = 0

    def lower_priority(pid: int) -> None:
        """Gives a process the lowest priority, together with the group that it leads, if any."""
        with contextlib.suppress(OSError):
            # It may have started children already.
            leads_group = os.getpgid(pid) == pid
            os.setpriority(os.PRIO_PGRP if leads_group else os.PRIO_PROCESS, pid, 19)
            if sys.platform == "linux" and os.getsid(pid) == pid:
                # Linux first shares the processor between sessions, by a priority of their own.
                Path(f"/proc/{pid}/autogroup").write_text("19")

    def is_link(status: os.stat_result) -> bool:
        return stat.S_ISLNK(status.st_mode)
