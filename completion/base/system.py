"""Everything that differs between Linux, macOS and Windows. The worker imports this too."""

import contextlib
import ctypes
import ipaddress
import mmap
import os
import platform
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

WINDOWS = sys.platform == "win32"
MACOS = sys.platform == "darwin"
LINUX = sys.platform == "linux"
# ERROR_UNEXP_NET_ERR, ERROR_NETNAME_DELETED, ERROR_SEM_TIMEOUT and WSAENOTCONN, none of which
# Python raises as a ConnectionError.
_CLIENT_GONE = (59, 64, 121, 10057)
_jobs: list[int] = []
# A host and a port.
Address = tuple[str, int]


def own_group() -> dict[str, Any]:
    """`Popen` options that keep a terminal's Ctrl+C away from a child.

    It stays in this session, because Linux compares priorities only within one.
    """
    if sys.platform == "win32":
        # A hidden console, not none: the child of a process with none opens a window.
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"process_group": 0}


def own_session() -> dict[str, Any]:
    """`Popen` options for a child that has no terminal, and may outlive this one's."""
    return own_group() if sys.platform == "win32" else {"start_new_session": True}


def leave(status: int) -> NoReturn:
    """Without waiting for threads or open connections. All state on disk survives a kill."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def how_it_ended(status: int) -> str:
    """From a child's exit status, the end of a sentence about it."""
    if status == -9:
        return "was killed, which is how the system ends a process when memory runs out"
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    # Windows reports a crash as a large code, which is looked up in hexadecimal.
    return f"exited with status {hex(status) if status > 0xFFFF else status}"


def die_with_parent(parent_id: int) -> None:
    """Has the kernel end this process, even a frozen one, when its parent goes."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
        if os.getppid() != parent_id:
            os._exit(1)


def tie_to_this_process(child_id: int) -> None:
    """The same on Windows, where it is the parent that must ask."""
    if sys.platform == "win32":
        kernel = ctypes.windll.kernel32
        handle = ctypes.c_void_p
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = handle
        if not _jobs:
            _jobs.append(kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with KILL_ON_JOB_CLOSE in its LimitFlags.
            limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, 0x2000)
            kernel.SetInformationJobObject(handle(_jobs[0]), 9, limits, ctypes.sizeof(limits))
        child = handle(kernel.OpenProcess(0x0101, False, child_id))
        kernel.AssignProcessToJobObject(handle(_jobs[0]), child)
        kernel.CloseHandle(child)


def give_way() -> None:
    """Lowers this process's priority, but not so far that a busy machine starves it."""
    if sys.platform == "win32":
        this_process, below_normal = ctypes.c_void_p(-1), 0x4000
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        with contextlib.suppress(OSError):
            os.nice(10)


def untouched_zeros(n_bytes: int) -> mmap.mmap:
    """Memory that costs nothing until it is written."""
    if sys.platform == "win32":
        return mmap.mmap(-1, n_bytes)
    memory = mmap.mmap(-1, n_bytes, flags=mmap.MAP_PRIVATE)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memory


def share_one_heap() -> None:
    """Call before any thread starts.

    glibc gives threads up to eight heaps a core, and what one heap has free no other can use.
    Python's threads take turns, so they gain nothing from that.
    """
    if LINUX and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        max_arenas = -8
        libc.mallopt(max_arenas, 1)


def release_freed_memory() -> None:
    """glibc keeps what a model's loading freed unless it is asked."""
    if LINUX and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def copy_owner(source: os.stat_result, target: Path) -> None:
    """Raises PermissionError if this account may not. On Windows the folder decides access."""
    present = target.stat()
    is_same = (present.st_uid, present.st_gid) == (source.st_uid, source.st_gid)
    if sys.platform != "win32" and not is_same:
        os.chown(target, source.st_uid, source.st_gid)


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if WINDOWS else "bin/python")


def node_platform() -> str:
    """As npm's packages of programs name it."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    return f"{sys.platform}-{'arm64' if is_arm else 'x64'}"


def editor_folders() -> list[Path]:
    """Where VS Code and its relatives have their commands, if those are not on the path."""
    roots = [Path("/Applications"), Path.home() / "Applications"] if MACOS else []
    return [each for root in roots for each in root.glob("*.app/Contents/Resources/app/bin")]


def ollama_service_homes() -> list[Path]:
    """Where Ollama's installer and Linux distributions have it run as a user of its own."""
    return [Path("/usr/share/ollama"), Path("/var/lib/ollama")] if LINUX else []


def load_library(linux: str, windows: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(windows, winmode=0) if WINDOWS else ctypes.CDLL(linux)
    except OSError:
        return None


def library_path() -> list[str]:
    return os.environ.get("PATH" if WINDOWS else "LD_LIBRARY_PATH", "").split(os.pathsep)


def read_system_file(path: Path) -> str:
    """A file of /proc or /sys; empty where there is none."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def in_container() -> bool:
    marked = Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()
    return marked or not {"container", "KUBERNETES_SERVICE_HOST"}.isdisjoint(os.environ)


def in_wsl() -> bool:
    return LINUX and "microsoft" in platform.release().lower()


def has_display_card(vendor_id: int) -> bool:
    """Whether the PCI bus shows one, driver or not. Only Linux tells."""
    return any(
        read_system_file(card / "vendor") == f"{vendor_id:#06x}"
        and read_system_file(card / "class").startswith("0x03")
        for card in Path("/sys/bus/pci/devices").glob("*")
    )


def processor_name() -> str:
    for line in read_system_file(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def claim_port(listener: socket.socket) -> None:
    """Lets a restart rebind at once, without ever sharing the port with another program."""
    if sys.platform == "win32":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    else:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)


def is_own_peer(ours: Address, theirs: Address) -> bool:
    """Whether this account holds the other end of a loopback connection. False if unknown."""
    if sys.platform == "linux":
        # Sandboxes such as gVisor lack this interface, and get the slower search.
        with contextlib.suppress(OSError):
            return _linux_socket_owner(local=theirs, remote=ours) == os.geteuid()
    return _own_process_has_socket(local=theirs, remote=ours)


def _linux_socket_owner(local: Address, remote: Address) -> int | None:
    """The user id of one TCP socket, from sock_diag(7). None if no process has it open."""
    if sys.platform != "linux":
        raise NotImplementedError
    netlink_sock_diag, by_family, is_request, any_value = 4, 20, 1, 0xFFFFFFFF
    hosts = [_plain_host(local[0]), _plain_host(remote[0])]
    family = socket.AF_INET if hosts[0].version == 4 else socket.AF_INET6
    ports = struct.pack("!HH", local[1], remote[1])
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, any_value) + ports
    request += struct.pack("=16s16sIII", hosts[0].packed, hosts[1].packed, 0, any_value, any_value)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, netlink_sock_diag) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(request), by_family, is_request, 0, 0) + request)
        reply = kernel.recv(4096)
    # With no such connection, the kernel gives an error, or a listener on the same port.
    if struct.unpack_from("=H", reply, 4) != (by_family,) or reply[20:24] != ports:
        raise OSError("sock_diag does not know the connection")
    user_id: int
    user_id, inode = struct.unpack_from("=II", reply, 80)
    # A socket that its process has closed is reported as root's.
    return user_id if inode else None


def _own_process_has_socket(local: Address, remote: Address) -> bool:
    import psutil

    wanted = [(_plain_host(host), port) for host, port in (local, remote)]

    def is_it(connection: Any) -> bool:
        ends = filter(None, (connection.laddr, connection.raddr))
        return [(_plain_host(host), port) for host, port in ends] == wanted

    # macOS keeps the list of all connections for root, so each process is asked, newest first.
    candidates: Iterable[int | None] = reversed(psutil.pids())
    if not MACOS:
        candidates = [each.pid for each in psutil.net_connections("tcp") if is_it(each)]
    account = psutil.Process().username()
    for process_id in filter(None, candidates):
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(process_id)
            if process.username() == account and any(map(is_it, process.net_connections("tcp"))):
                return True
    return False


def _plain_host(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Java, for one, reaches an IPv4 address through an IPv6 socket."""
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address


def on_stop_signal(loop: "AbstractEventLoop", stop: Callable[[int], object]) -> None:
    if sys.platform == "win32":
        # Ctrl+Break is the only request to stop that reaches a process in a group of its own.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
            signal.signal(number, lambda caught, _: loop.call_soon_threadsafe(stop, caught))
    else:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop, number)


def new_event_loop() -> "AbstractEventLoop":
    """On Windows, the usual loop closes a listener for good when one accept fails."""
    import asyncio

    if sys.platform == "win32":

        class Proactor(asyncio.IocpProactor):
            def accept(self, listener: socket.socket) -> "asyncio.Future[Any]":
                return loop.create_task(self._accept_next(listener))

            async def _accept_next(self, listener: socket.socket) -> Any:
                while True:
                    try:
                        return await super().accept(listener)
                    except OSError as error:
                        if listener.fileno() == -1:
                            raise
                        # Anything else, such as a lack of buffers, may take time to pass.
                        await asyncio.sleep(0 if _is_client_gone(error) else 1)

        def report(loop: "AbstractEventLoop", context: dict[str, Any]) -> None:
            if not _is_client_gone(context.get("exception")):
                loop.default_exception_handler(context)

        loop = asyncio.ProactorEventLoop(Proactor())
        loop.set_exception_handler(report)
        return loop
    return asyncio.new_event_loop()


def _is_client_gone(error: object) -> bool:
    return isinstance(error, ConnectionError) or getattr(error, "winerror", 0) in _CLIENT_GONE


def is_loopback(host: str) -> bool:
    try:
        return _plain_host(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
