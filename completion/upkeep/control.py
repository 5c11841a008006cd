"""Stopping the running servers, and starting them again as they were."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from completion.api import registry
from completion.api.bridge.autostart import is_automatic, start_in_background, starting_alone
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home


@dataclass(frozen=True, slots=True)
class Launch:
    command: list[str]
    folder: str
    variables: dict[str, str]


def stop() -> Iterator[int]:
    """Ends every server of this home folder, and yields the id of each process."""
    # First, as it may record itself at any moment.
    if starting := registry.starting_process():
        registry.end_process(starting)
        yield starting.pid
    for name in registry.running_names():
        if process := registry.process_of(name):
            registry.end_process(process)
            yield process.pid


def restart(only_automatic: bool = False) -> list[registry.RunningServer]:
    """Starts each server again in the background, with the flags and variables that it had."""
    restarted = []
    # An editor would otherwise start one of its own in the gap.
    with explaining_disk_errors("start a server"), starting_alone():
        for name in registry.running_names():
            if only_automatic and not _was_started_by_an_editor(name):
                continue
            if process := registry.process_of(name):
                launch = _launch_of(process)
                registry.end_process(process)
                server = start_in_background(launch.command, launch.folder, launch.variables)
                restarted.append(server)
    return restarted


def _was_started_by_an_editor(name: str) -> bool:
    with suppress(MidlineError, psutil.Error):
        process = registry.process_of(name)
        return process is not None and is_automatic(process.cmdline())
    return False


def _launch_of(process: psutil.Process) -> Launch:
    try:
        command, folder, variables = process.cmdline(), process.cwd(), process.environ()
    except psutil.Error as error:
        raise registry.not_ours(process.pid) from error
    if process.pid == 1 or variables.get("SYSTEMD_EXEC_PID") == str(process.pid):
        raise MidlineError("The server is a service. Restart it with systemctl or docker.")
    # This installation, which may be newer than the one that started it.
    flags = command[command.index("serve") :]
    is_there = Path(folder).is_dir()
    return Launch(
        [sys.executable, "-P", "-m", "completion", *flags],
        folder if is_there else str(home()),
        variables,
    )
