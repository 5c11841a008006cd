"""`midline restart`."""

from completion.base.errors import MidlineError
from completion.base.settings import load_settings
from completion.cli.wording import NONE_RUNNING


def restart() -> None:
    """Start the running server again in the background, with its flags and the present config.toml.

    Example: midline restart
    """
    from completion.upkeep import control

    # A mistake in the file should not cost a server that works.
    load_settings({})
    if not (servers := control.restart()):
        raise MidlineError(NONE_RUNNING)
    for each in servers:
        print(f"Restarted on {each.url} (process {each.pid}). `midline status` shows it loading.")
