"""`midline stop`."""


def stop() -> None:
    """End every running server. An open editor starts another at its next request.

    Example: midline stop
    """
    from completion.upkeep import control

    has_stopped_one = False
    for pid in control.stop():
        print(f"Stopped the server (process {pid}).")
        has_stopped_one = True
    if not has_stopped_one:
        print("No server is running.")
