"""Putting replicas on a running Ray cluster and taking them off. Every call here blocks."""

import hashlib
import logging
import os
import socket
from dataclasses import replace
from typing import Any

from completion.base import limits
from completion.base.errors import MidlineError
from completion.base.home import home
from completion.base.settings import Settings
from completion.models.sources.source import is_upstream

_HEALTH_CHECK_SECONDS = 2
# Ray's usual event loop cannot start a worker in a process group of its own.
_RUNTIME = {"env_vars": {"RAY_USE_UVLOOP": "0"}}


def deploy(settings: Settings, least_context: int) -> list[Any]:
    """A handle for each replica. Each is an application, as Ray would route one's at random."""
    _connect(settings.ray_address)
    from ray import serve
    from ray.serve.config import ProxyLocation

    from completion.replicas.replica import Replica

    needs = _resources(settings)
    names = ("model", "chat_model", "edit_model")
    upstreams: dict[str, Any] = {
        name: "none" for name in names if is_upstream(getattr(settings, name))
    }
    # Keys would otherwise be stored in the cluster.
    own = replace(
        settings, upstream_key="", chat_upstream_key="", edit_upstream_key="", **upstreams
    )
    own = replace(own, replicas=0, threads=needs["num_cpus"])
    quiet = {"log_level": "WARNING", "enable_access_log": False}
    # The front end is the only way in.
    serve.start(proxy_location=ProxyLocation.Disabled, logging_config=quiet)
    engine: Any = serve.deployment(
        name="engine",
        ray_actor_options={**needs, "runtime_env": _RUNTIME},
        max_ongoing_requests=3 * limits.QUEUE,
        health_check_period_s=_HEALTH_CHECK_SECONDS,
        graceful_shutdown_timeout_s=1,
        graceful_shutdown_wait_loop_s=0.1,
        logging_config=quiet,
    )(Replica)
    targets = [
        serve.RunTarget(engine.bind(own, least_context), name, route_prefix=None)
        for name in _names(settings)
    ]
    try:
        return list(serve.run_many(targets))
    except RuntimeError as error:
        raise MidlineError(
            f"Ray could not start the replicas: {str(error).strip().splitlines()[-1]} Every "
            "machine of the cluster needs this version of Midline, with its `ray` extra."
        ) from error


def withdraw(settings: Settings) -> None:
    from ray import serve

    for name in _names(settings):
        serve.delete(name, _blocking=False)


def _names(settings: Settings) -> list[str]:
    """The same after a restart, which thus replaces what a killed front end left behind."""
    front_end = hashlib.sha256(f"{socket.gethostname()} {home()} {settings.port}".encode())
    return [f"midline-{front_end.hexdigest()[:8]}-{n + 1}" for n in range(settings.replicas)]


def _connect(address: str) -> None:
    # Under `uv run`, Ray would upload the working directory to the cluster.
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    try:
        import ray
        import ray.serve
    except ImportError as error:
        raise MidlineError(
            '--replicas needs Ray. In a clone of Midline, run `uv tool install ".[ray]"`.'
        ) from error
    if address == "local":
        raise MidlineError(
            "Midline starts no cluster. Run `ray start --head`, and drop --ray-address."
        )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise MidlineError(
            f"Cannot join a Ray cluster at {address}: {str(error).splitlines()[0]} "
            "Run `ray start` on this machine first, or correct --ray-address."
        ) from error
    logging.getLogger("ray.serve").disabled = True


def _resources(settings: Settings) -> dict[str, int]:
    """Checked here, as Ray would wait for ever for what the cluster does not have."""
    import ray

    known = ray.nodes()  # type: ignore[no-untyped-call]
    nodes = [node["Resources"] for node in known if node["Alive"]]
    n_gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    wants_gpu = settings.device in ("cuda", "rocm") or (settings.device != "cpu" and n_gpus > 0)

    def n_that_fit(threads: int) -> int:
        counts = [(int(node.get("CPU", 0)) // threads, int(node.get("GPU", 0))) for node in nodes]
        return sum(min(by_cpu, by_gpu) if wants_gpu else by_cpu for by_cpu, by_gpu in counts)

    choices = [settings.threads] if settings.threads else range(2 if wants_gpu else 16, 0, -1)
    for threads in choices:
        if n_that_fit(threads) >= settings.replicas:
            return {"num_cpus": threads, "num_gpus": int(wants_gpu)}
    and_gpu = " and a GPU" if wants_gpu else ""
    or_cpu = ", or pass --device cpu" if wants_gpu else ""
    raise MidlineError(
        f"The Ray cluster has room for {n_that_fit(threads)} replica(s) of {threads} CPU(s)"
        f"{and_gpu}, not {settings.replicas}. Lower --replicas or --threads, add "
        f"machines{or_cpu}."
    )
