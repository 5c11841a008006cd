"""Linux's file events.

watchfiles holds the GIL while it sets up a watch for each folder, and cannot add one later. Asking
the kernel directly stalls no other thread, and sleeps until something happens.
"""

import ctypes
import errno
import os
import posixpath
import selectors
import socket
import struct
import time
from collections.abc import Iterable
from pathlib import Path

from indexers.files.walk import WHOLE_ROOT

# Modified, attributes changed, moved from, moved to, created, deleted; folders only, no links.
_MASK = 0x2 | 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x1000000 | 0x2000000
_ITSELF_MOVED = 0x800
_CLOSE_ON_EXEC = 0x80000
_OVERFLOW = 0x4000
_WATCH_GONE = 0x8000
_EVENT = struct.Struct("iIII")
_QUIET_SECONDS = 0.2
_LONGEST_BURST_SECONDS = 2.0


class InotifyEvents:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor: int = self._libc.inotify_init1(_CLOSE_ON_EXEC)
        if self._descriptor < 0:
            raise OSError("the system has no watcher left; raise fs.inotify.max_user_instances")
        self._folders: dict[int, str] = {}
        self._alarm, self._bell = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._descriptor, selectors.EVENT_READ)
        self._selector.register(self._alarm, selectors.EVENT_READ)

    def watch(self, folders: Iterable[str]) -> list[str]:
        new = []
        for folder in folders:
            location = os.fsencode(self._root / folder)
            mask = _MASK if folder else _MASK | _ITSELF_MOVED
            watch = self._libc.inotify_add_watch(self._descriptor, location, mask)
            if watch < 0 and ctypes.get_errno() == errno.ENOSPC:
                raise OSError("the system has no watch left; raise fs.inotify.max_user_watches")
            if watch >= 0 and self._folders.get(watch) != folder:
                self._folders[watch] = folder
                new.append(folder)
        return new

    def read(self) -> set[str]:
        paths: set[str] = set()
        deadline = None
        while deadline is None or time.monotonic() < deadline:
            ready = self._selector.select(None if deadline is None else _QUIET_SECONDS)
            if not ready:
                break
            if any(key.fileobj is self._alarm for key, _ in ready):
                self._alarm.recv(4096)
                break
            paths.update(self._parse(os.read(self._descriptor, 1 << 16)))
            deadline = deadline or time.monotonic() + _LONGEST_BURST_SECONDS
        return paths

    def interrupt(self) -> None:
        self._bell.send(b"!")

    def close(self) -> None:
        for resource in (self._selector, self._bell, self._alarm):
            resource.close()
        os.close(self._descriptor)

    def _parse(self, data: bytes) -> Iterable[str]:
        at = 0
        while at < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, at)
            at += _EVENT.size + length
            name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
            if mask & (_OVERFLOW | _ITSELF_MOVED):
                yield WHOLE_ROOT
            elif mask & _WATCH_GONE:
                if self._folders.pop(watch, None) == WHOLE_ROOT:
                    yield WHOLE_ROOT
            elif name and watch in self._folders:
                yield posixpath.join(self._folders[watch], name)
